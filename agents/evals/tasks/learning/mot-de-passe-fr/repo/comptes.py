def identifiant(nom):
    return nom.lower()
