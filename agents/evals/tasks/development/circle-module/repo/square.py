"""Measurements of a square."""
import math


def area(side):
    return side * side


def perimeter(side):
    return 4 * side


def diagonal(side):
    return side * math.sqrt(2)
