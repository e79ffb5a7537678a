"""Pyramids with a square base."""
from triangle import triangle_area


def surface(side, slant):
    return side * side + 4 * triangle_area(side, slant)


def volume(side, height):
    return side * side * height / 3
