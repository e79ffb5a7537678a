"""Pyramids with a square base."""
from triangle import tri_area


def surface(side, slant):
    return side * side + 4 * tri_area(side, slant)


def volume(side, height):
    return side * side * height / 3
