def net(gross):
    return gross - 5
