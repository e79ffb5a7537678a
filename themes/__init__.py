"""Aries's colours and stylesheet."""

from pathlib import Path

from textual.theme import Theme

STYLESHEET = Path(__file__).parent / "aries.tcss"
PANES_STYLESHEET = Path(__file__).parent / "panes.tcss"

# Surfaces and selections are nearly grey, or a terminal with 256 colours would turn them yellow or teal.
DARK = Theme(
    name="dark",
    primary="#e2a35c",
    secondary="#82a8d0",
    foreground="#d9dce1",
    background="#15171c",
    surface="#1e2026",
    panel="#343945",
    success="#8cc084",
    warning="#e5c07b",
    error="#e5807b",
    variables={
        "muted": "#9499a4",
        "unproven": "#c49be8",
        "block-cursor-background": "#31353e",
        "block-cursor-foreground": "#f0f2f5",
    },
)
LIGHT = Theme(
    name="light",
    dark=False,
    primary="#9a4d00",
    secondary="#1f5c99",
    foreground="#23262d",
    background="#fbfaf7",
    surface="#f0efec",
    panel="#c4c0b6",
    success="#22692b",
    warning="#7d5a00",
    error="#b3261e",
    variables={
        "muted": "#5c6069",
        "unproven": "#7038a8",
        "block-cursor-background": "#dfddd6",
        "block-cursor-foreground": "#15171c",
    },
)
HIGH_CONTRAST = Theme(
    name="high-contrast",
    primary="#ffd24a",
    secondary="#7fd4ff",
    foreground="#ffffff",
    background="#000000",
    surface="#111111",
    panel="#bbbbbb",
    success="#6dff8a",
    warning="#ffd24a",
    error="#ff9c94",
    variables={
        "muted": "#d0d0d0",
        "unproven": "#e8b8ff",
        "block-cursor-background": "#003a8c",
        "block-cursor-foreground": "#ffffff",
    },
)
BUILT_IN = {theme.name: theme for theme in (DARK, LIGHT, HIGH_CONTRAST)}
