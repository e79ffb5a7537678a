class Player:
    """One entry on the leaderboard."""

    def __init__(self, name, score=0, level=1):
        self.name = name
        self.score = score
        self.level = level

    def award(self, points):
        """Add points to the score."""
        self.score += points
