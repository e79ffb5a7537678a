"""What a call cost, and how large a cloud model's window is. Blocking: the first use imports a large table."""

from typing import TYPE_CHECKING

from ..config.settings import ModelSettings
from ..messages import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Provider: its name in the price table, where that differs.
_LISTED_AS = {"gemini": "google"}


def set_price(settings: ModelSettings, usage: Usage) -> float | None:
    """The cost at the prices that the user set, if they did."""
    if settings.input_price is None and settings.output_price is None:
        return None
    return (usage.input * (settings.input_price or 0) + usage.output * (settings.output_price or 0)) / 1e6


def listed_price(model: str, usage: Usage) -> float | None:
    found = _look_up(model, usage)
    return float(found.total_price) if found else None


def rates(model: str, settings: ModelSettings) -> str:
    """What a million tokens cost, in requests of an ordinary size."""
    samples = (Usage(input=1000), Usage(output=1000))
    costs = [
        own if (own := set_price(settings, usage)) is not None else listed_price(model, usage) for usage in samples
    ]
    if costs[0] is None or costs[1] is None:
        return "price unknown"
    return f"${costs[0] * 1000:.2f} in, ${costs[1] * 1000:.2f} out a million"


def listed_window(model: str) -> int:
    found = _look_up(model, Usage())
    return (found and found.model.context_window) or 0


def _look_up(model: str, usage: Usage) -> "PriceCalculation | None":
    import genai_prices

    provider, _, name = model.partition("/")
    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    try:
        return genai_prices.calc_price(tokens, name, provider_id=_LISTED_AS.get(provider, provider))
    except (LookupError, ValueError):
        return None
