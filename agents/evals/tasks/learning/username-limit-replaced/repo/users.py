def normalize(name):
    return name.strip().lower()
