from shapes import perimeter

assert perimeter(2, 5) == 14
