from stock import est_vide, total_bouteilles

assert total_bouteilles(1) == 18
assert total_bouteilles(5) == 90
assert est_vide(0)
assert not est_vide(3)
