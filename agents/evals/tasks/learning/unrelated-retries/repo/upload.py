RETRIES = 4


def options():
    return {"retries": RETRIES}
