def total_km(runs):
    return sum(run["km"] for run in runs)


def average_km(runs):
    return total_km(runs) / len(runs)


def weekly_summary(runs):
    """Figures for one week's list of runs."""
    return {"count": len(runs), "total": total_km(runs), "average": average_km(runs)}
