from leihe import ist_ueberfaellig

assert ist_ueberfaellig(24)
assert not ist_ueberfaellig(22)
