def names(people):
    return sorted(people)
