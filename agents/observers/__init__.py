"""Subscribers that pass events on to the outside: the log file and OpenTelemetry."""

from typing import Protocol

from ..config import Config
from ..events import Event


class Observer(Protocol):
    def observe(self, event: Event) -> None:
        """Called on the event loop, so it must neither block nor raise."""

    async def close(self) -> None: ...


def observers_for(config: Config) -> list[Observer]:
    observers: list[Observer] = []
    if config.settings.log_level != "off":
        from .logfile import LogFile

        observers.append(LogFile(config))
    if config.settings.otel_endpoint:
        from .telemetry import Telemetry

        observers.append(Telemetry(config.settings.otel_endpoint))
    return observers
