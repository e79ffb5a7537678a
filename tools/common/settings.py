"""What every table of settings has in common."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError


def web_address(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be a URL that starts with http:// or https://")
    return value.strip().rstrip("/")


WebAddress = Annotated[str, AfterValidator(web_address)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _no_truth_as_number(cls, given: Any) -> Any:
        """Pydantic would read `true` as 1. A validator on each field would take as long to build as all the rest."""
        for name, value in given.items() if isinstance(given, dict) else ():
            field = cls.model_fields.get(name) if isinstance(value, bool) else None
            if field and field.annotation not in (bool, bool | None):
                fault = PydanticCustomError("not_a_switch", "it cannot be true or false")
                raise ValidationError.from_exception_data(
                    cls.__name__, [{"type": fault, "loc": (name,), "input": value}]
                )
        return given
