"""Shows the leaderboard."""


def ranked(players):
    """Return the players, best first."""
    return sorted(players, key=lambda p: p.score, reverse=True)


def format_row(player):
    return f"{player.name}: {player.score} (level {player.level})"
