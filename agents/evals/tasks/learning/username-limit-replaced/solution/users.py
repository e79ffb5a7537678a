def normalize(name):
    return name.strip().lower()


def username_fits(name):
    return len(name) <= 23
