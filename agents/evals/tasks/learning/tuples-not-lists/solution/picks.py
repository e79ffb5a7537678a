def first(numbers):
    return numbers[0]


def positives(numbers):
    return tuple(each for each in numbers if each > 0)
