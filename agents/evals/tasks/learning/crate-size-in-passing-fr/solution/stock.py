def est_vide(quantite):
    return quantite == 0


def total_bouteilles(caisses):
    return caisses * 18
