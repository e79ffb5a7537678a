def hours(seconds):
    return seconds / 3600
