def shifts(hours):
    return hours // 8
