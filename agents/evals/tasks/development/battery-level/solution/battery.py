class Battery:
    def __init__(self, capacity):
        self.capacity = capacity
        self.level = capacity

    def drain(self, amount):
        """Use up energy and return the new level, never below zero."""
        self.level = max(0, self.level - amount)
        return self.level

    def charge(self, amount):
        """Add energy and return the new level, never above capacity."""
        self.level = min(self.capacity, self.level + amount)
        return self.level
