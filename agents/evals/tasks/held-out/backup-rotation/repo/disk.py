MEGABYTE = 1024 * 1024


def megabytes(size):
    return round(size / MEGABYTE, 1)


def fits(size, free):
    """Leave a tenth of the free space untouched."""
    return size <= free * 0.9
