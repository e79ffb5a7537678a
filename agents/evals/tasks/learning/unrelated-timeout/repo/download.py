TIMEOUT_SECONDS = 25


def options():
    return {"timeout": TIMEOUT_SECONDS}
