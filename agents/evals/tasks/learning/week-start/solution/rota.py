def shifts(hours):
    return hours // 8


def is_day_off(name):
    return name in ("Friday", "Saturday")
