from comptes import assez_long

assert assez_long("x" * 14)
assert not assez_long("x" * 13)
