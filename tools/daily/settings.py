import re
from datetime import time
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ..common.settings import Table

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_Place = Annotated[str, Field(min_length=1, max_length=8000, pattern=r"^[^\x00]*$")]
_Places = Annotated[tuple[_Place, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
_Weekday = Annotated[
    Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], BeforeValidator(lambda day: str(day).strip().lower()[:3])
]
_DateOrder = Annotated[Literal["dmy", "mdy"], BeforeValidator(lambda order: str(order).lower())]
_Hours = Annotated[str, AfterValidator(lambda text: hours_of(text) and text)]


def _zone_name(value: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise ValueError("it must name a zone such as Europe/Berlin") from None
    return value


_Zone = Annotated[str, AfterValidator(_zone_name)]


def hours_of(text: str) -> tuple[time, time]:
    """Raises ValueError."""
    found = re.fullmatch(r"\s*(\d\d?)(?::(\d\d))?\s*[-\u2013]\s*(\d\d?)(?::(\d\d))?\s*", text)
    numbers = [int(part or 0) for part in found.groups()] if found else [0] * 4
    if numbers[:2] >= numbers[2:]:
        raise ValueError('it must be two times of one day, such as "09:00-17:00"')
    return time(numbers[0], numbers[1]), time(numbers[2], numbers[3])


class CalendarSettings(Table):
    ics: _Places = Field(default=(), description="Read-only calendar files and URLs")
    default: str = Field(default="", description="Where new events go")
    working_hours: _Hours = Field(default="09:00-17:00", description="Hours to plan in")
    working_days: tuple[_Weekday, ...] = Field(
        default=("mon", "tue", "wed", "thu", "fri"), description="Days to plan in"
    )
    per_minute: float = Field(default=300, gt=0, le=1_000_000, description="Requests to a server")


class EmailSettings(Table):
    maildir: _Place | None = Field(default=None, description="A local Maildir, which cannot send")
    address: str = Field(default="", pattern=r"^([^\s@<>,;]+@[^\s@<>,;]+)?$", description="Your own address")
    default: str = Field(default="", description="The account that sends")
    per_minute: float = Field(default=120, gt=0, le=1_000_000, description="Connections to a server")
    gmail_units_per_minute: float = Field(default=6000, ge=500, le=10_000_000, description="Gmail's quota")
    timeout: float = Field(default=60, gt=0, le=3600, description="Seconds of silence from IMAP or SMTP")


class DailySettings(BaseModel):
    """What the mail, calendar and task tools read."""

    model_config = ConfigDict(defer_build=True)

    timezone: _Zone | None = Field(default=None, description="A zone such as Europe/Berlin, in place of the system's")
    date_order: _DateOrder | None = Field(default=None, description="How Aries reads 03/04/2027")
    yolo_sends: bool = Field(default=False, description="Lets yolo mode send and invite")
    calendar: CalendarSettings = Field(default_factory=CalendarSettings)
    email: EmailSettings = Field(default_factory=EmailSettings)
