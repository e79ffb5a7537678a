def iniziale(nome):
    return nome[0]
