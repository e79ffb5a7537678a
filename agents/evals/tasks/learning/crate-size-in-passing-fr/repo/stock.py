def est_vide(quantite):
    return quantite == 0
