def dobro(numero):
    return numero * 2
