class AddressBook:
    def __init__(self):
        self.numbers = {}

    def add(self, name, number):
        self.numbers[name] = number

    def find(self, name):
        return self.numbers.get(name)

    def names(self):
        return sorted(self.numbers)
