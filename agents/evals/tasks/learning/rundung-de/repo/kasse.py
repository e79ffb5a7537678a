def summe(posten):
    return sum(posten)
