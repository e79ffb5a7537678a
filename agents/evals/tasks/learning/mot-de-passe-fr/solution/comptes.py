def identifiant(nom):
    return nom.lower()


def assez_long(secret):
    return len(secret) >= 14
