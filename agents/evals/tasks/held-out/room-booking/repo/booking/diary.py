from booking import errors


class Diary:
    def __init__(self):
        self.slots = {}

    def reserve(self, room, hour, team):
        if not 8 <= hour < 18:
            raise errors.OutsideHours(hour)
        if (room, hour) in self.slots:
            raise errors.SlotClash(room)
        self.slots[room, hour] = team

    def cancel(self, room, hour):
        del self.slots[room, hour]
