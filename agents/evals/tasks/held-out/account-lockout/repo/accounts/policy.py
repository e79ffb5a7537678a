MAX_FAILURES = 5
IDLE_MINUTES = 20


def is_barred(user):
    return user["failures"] >= MAX_FAILURES


def is_idle(user):
    return user["idle_minutes"] > IDLE_MINUTES
