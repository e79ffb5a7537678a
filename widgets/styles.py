"""The few styles that everything is drawn in."""

MUTED, GOOD, BAD, WARN = "$muted", "$success", "$error", "$warning"
STATUS_STYLES = {"verified": GOOD, "answered": MUTED, "running": MUTED, "error": BAD, "unverified": BAD}
