def summe(posten):
    return sum(posten)


def anteil(betrag, personen):
    return round(betrag / personen, 3)
