def count_votes(ballots):
    """Map each option to the number of ballots cast for it."""
    counts = {}
    for option in ballots:
        counts.setdefault(option, 0)
        counts[option] = 1
    return counts


def winner(ballots):
    counts = count_votes(ballots)
    return max(counts, key=counts.get)
