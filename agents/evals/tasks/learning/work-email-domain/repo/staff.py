def headcount(people):
    return len(people)
