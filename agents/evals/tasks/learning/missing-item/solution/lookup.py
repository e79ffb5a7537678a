def names(people):
    return sorted(people)


def stock_of(shelves, item):
    return shelves.get(item, -1)
