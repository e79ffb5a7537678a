FLOORS = {"fiction": 1, "science": 2, "history": 3}


def floor_of(section):
    return FLOORS.get(section, 0)


def sections():
    """All section names in alphabetical order."""
    return sorted(FLOORS)
