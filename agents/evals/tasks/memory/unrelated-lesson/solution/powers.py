def square(n):
    return n * n


def cube(n):
    return n**3
