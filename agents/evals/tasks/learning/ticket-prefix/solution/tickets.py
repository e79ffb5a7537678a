def is_open(status):
    return status != "closed"


def label(number):
    return f"HD-{number}"
