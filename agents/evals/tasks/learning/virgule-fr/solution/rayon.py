def total(prix):
    return sum(prix)


def afficher(montant):
    return f"{montant:.2f}".replace(".", ",")
