from kasse import anteil

assert anteil(10, 3) == 3.333
