def total(readings):
    """Total rainfall in millimetres."""
    return sum(readings)


def moving_average(readings, days):
    """Average of every run of `days` consecutive readings."""
    averages = []
    for start in range(len(readings) - days + 1):
        averages.append(total(readings[start:start + days]) / days)
    return averages
