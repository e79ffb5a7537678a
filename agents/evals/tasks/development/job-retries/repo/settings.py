DEFAULTS = {
    "workers": 4,
    "max_attempts": 17,
    "pause_seconds": 30,
}


def get(key):
    return DEFAULTS[key]


def keys():
    return sorted(DEFAULTS)
