class Playlist:
    def __init__(self, name, tracks=[]):
        self.name = name
        self.tracks = tracks

    def add(self, title, seconds):
        self.tracks.append((title, seconds))

    def duration(self):
        """Total length in seconds."""
        return sum(seconds for _, seconds in self.tracks)
