OPEN = set()


def open_valve(bed):
    OPEN.add(bed)


def close_valve(bed):
    """Closing a closed valve does nothing."""
    OPEN.discard(bed)
