def square(n):
    return n * n


def triple(n: int) -> int:
    return 3 * n
