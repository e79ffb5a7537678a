"""Times as they stand in files."""

from datetime import UTC, datetime, tzinfo

DAY = 86_400


def written(seconds: float, *, exact: bool = False) -> str:
    text = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds" if exact else "seconds")
    return text.replace("+00:00", "Z")


def read_time(text: str, zone: tzinfo | None = None) -> float:
    """An ISO time; without an offset it is in `zone`, or else local. Raises ValueError."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        written(seconds)
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"{text[:40]!r} is not an ISO time such as 2027-03-01T09:30") from None
    return seconds
