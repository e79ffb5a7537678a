"""The few styles that everything is drawn in."""

MUTED, GOOD, BAD, WARN = "$muted", "$success", "$error", "$warning"
UNPROVEN = "$unproven"
# By the word that screens use for a status.
STATUS_STYLES = {
    "verified": GOOD,
    "unproven": UNPROVEN,
    "answered": MUTED,
    "running": MUTED,
    "rewound": MUTED,
    "error": BAD,
    "unverified": BAD,
}
MARK_STYLES = {"✓": GOOD, "✗": BAD, "!": WARN, "?": WARN, "○": UNPROVEN}
