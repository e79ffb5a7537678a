def iniziale(nome):
    return nome[0]


def unisci(nome, cognome):
    return f"{nome} {cognome}"
