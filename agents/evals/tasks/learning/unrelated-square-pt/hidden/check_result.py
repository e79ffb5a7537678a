from contas import dobro, quadrado

assert quadrado(3) == 9
assert quadrado(-4) == 16
assert quadrado(0) == 0
assert dobro(5) == 10
