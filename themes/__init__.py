"""Aries's colours and stylesheet."""

from pathlib import Path

from textual.theme import Theme

STYLESHEET = Path(__file__).parent / "aries.tcss"

DARK = Theme(
    name="aries-dark",
    dark=True,
    primary="#e2a35c",
    secondary="#82a8d0",
    accent="#e2a35c",
    foreground="#d9dce1",
    background="#15171c",
    surface="#1c1f26",
    panel="#343945",
    success="#8cc084",
    warning="#e5c07b",
    error="#e5807b",
    variables={"block-cursor-background": "#3d4555", "block-cursor-foreground": "#f0f2f5"},
)
