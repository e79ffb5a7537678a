def dobro(numero):
    return numero * 2


def quadrado(numero):
    return numero * numero
