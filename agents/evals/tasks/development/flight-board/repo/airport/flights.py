def make_flight(code, destination, gate):
    return {"code": code, "destination": destination, "gate": gate}


def move_gate(flight, gate):
    """A copy of the flight leaving from another gate."""
    moved = dict(flight)
    moved["gate"] = gate
    return moved
