def total(prix):
    return sum(prix)
