def at_gate(flights, gate):
    """Codes of the flights that leave from a gate."""
    return [f["code"] for f in flights if f["gate"] == gate]


def going_to(flights, city):
    """Codes of the flights that go to a city."""
    return [f["code"] for f in flights if f["dest"] == city]


def gates_in_use(flights):
    return sorted({f["gate"] for f in flights})
