from nomes import juntar

assert juntar("Ana", "Lima") == "Ana Lima"
