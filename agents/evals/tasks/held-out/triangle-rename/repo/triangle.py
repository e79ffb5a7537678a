"""Triangle formulas."""


def tri_area(base, height):
    return base * height / 2


def third_angle(a, b):
    """Return the remaining angle, in degrees."""
    return 180 - a - b
