def minutes_to_seconds(minutes):
    return minutes * 60


def hours_to_minutes(hours):
    return hours * 60
