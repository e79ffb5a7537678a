import re
from datetime import time
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ..common.settings import Table

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_Place = Annotated[str, Field(min_length=1, max_length=8000, pattern=r"^[^\x00]*$")]
_Weekday = Annotated[
    Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"], BeforeValidator(lambda day: str(day).strip().lower()[:3])
]


def _zone_name(value: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise ValueError("it must name a zone such as Europe/Berlin") from None
    return value


def hours_of(text: str) -> tuple[time, time]:
    """Raises ValueError."""
    found = re.fullmatch(r"\s*(\d\d?)(?::(\d\d))?\s*[-\u2013]\s*(\d\d?)(?::(\d\d))?\s*", text)
    numbers = [int(each or 0) for each in found.groups()] if found else [0] * 4
    if numbers[:2] >= numbers[2:]:
        raise ValueError('it must be two times of one day, such as "09:00-17:00"')
    return time(numbers[0], numbers[1]), time(numbers[2], numbers[3])


class CalendarSettings(Table):
    ics: Annotated[tuple[_Place, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = ()
    default: str = ""
    working_hours: Annotated[str, AfterValidator(lambda text: hours_of(text) and text)] = "09:00-17:00"
    working_days: tuple[_Weekday, ...] = ("mon", "tue", "wed", "thu", "fri")
    per_minute: float = Field(default=300, gt=0, le=1_000_000)


class EmailSettings(Table):
    maildir: _Place | None = None
    address: str = Field(default="", pattern=r"^([^\s@<>,;]+@[^\s@<>,;]+)?$")
    default: str = ""
    per_minute: float = Field(default=120, gt=0, le=1_000_000)
    gmail_units_per_minute: float = Field(default=6000, ge=500, le=10_000_000)
    timeout: float = Field(default=60, gt=0, le=3600)


class DailySettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    date_order: Annotated[Literal["dmy", "mdy"], BeforeValidator(lambda order: str(order).lower())] | None = None
    yolo_sends: bool = False
    calendar: CalendarSettings = Field(default_factory=CalendarSettings)
    email: EmailSettings = Field(default_factory=EmailSettings)
