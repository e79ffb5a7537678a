"""Opening hours, on the 24-hour clock."""
OPENS, CLOSES = 6, 14


def is_open(hour):
    return OPENS <= hour < CLOSES


def sign(hour):
    return "Open" if is_open(hour) else "Closed"
