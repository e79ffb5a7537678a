def first(numbers):
    return numbers[0]
