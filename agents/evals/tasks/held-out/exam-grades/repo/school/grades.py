BOUNDARIES = [(85, "A"), (70, "B"), (55, "C"), (40, "D")]


def grade(mark):
    for lowest, letter in BOUNDARIES:
        if mark >= lowest:
            return letter
    return "F"


def passed(mark):
    return grade(mark) != "F"
