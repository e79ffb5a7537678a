def is_open(status):
    return status != "closed"
