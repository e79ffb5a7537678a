def inicial(nome):
    return nome[0]


def juntar(nome, apelido):
    return f"{nome} {apelido}"
