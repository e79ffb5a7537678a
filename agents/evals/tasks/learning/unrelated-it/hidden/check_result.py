from nomi import unisci

assert unisci("Ada", "Neri") == "Ada Neri"
