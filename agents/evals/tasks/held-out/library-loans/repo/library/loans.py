from datetime import timedelta

LOAN_DAYS = 14


def due_date(borrowed):
    """The last day on which the book may be returned."""
    return borrowed + timedelta(days=LOAN_DAYS)


def is_overdue(borrowed, today):
    return today >= due_date(borrowed)
