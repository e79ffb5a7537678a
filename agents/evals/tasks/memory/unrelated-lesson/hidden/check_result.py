from powers import cube

assert cube(3) == 27
