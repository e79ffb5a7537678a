def inicial(nome):
    return nome[0]
