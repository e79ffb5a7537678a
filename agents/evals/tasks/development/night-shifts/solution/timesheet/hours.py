def shift_hours(start, end):
    """Length of a shift; start and end are hours from 0 to 23."""
    return (end - start) % 24


def week_hours(shifts):
    return sum(shift_hours(start, end) for start, end in shifts)


def overtime(shifts, contract=40):
    return max(0, week_hours(shifts) - contract)
