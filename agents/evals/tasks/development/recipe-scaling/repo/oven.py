FAN_OFFSET = 20


def to_fahrenheit(celsius):
    return celsius * 9 / 5 + 32


def fan_setting(celsius):
    """Fan ovens run hotter than conventional ones."""
    return celsius - FAN_OFFSET
