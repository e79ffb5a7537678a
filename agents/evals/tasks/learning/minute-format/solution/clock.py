def hours(seconds):
    return seconds / 3600


def elapsed(seconds):
    return f"{seconds // 60}m{seconds % 60:02}s"
