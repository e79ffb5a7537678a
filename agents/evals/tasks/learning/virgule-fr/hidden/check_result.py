from rayon import afficher

assert "12,40" in afficher(12.4)
