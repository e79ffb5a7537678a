class BookingError(Exception):
    """Base class of this package's errors."""


class OutsideHours(BookingError):
    pass


class SlotClash(BookingError):
    pass
