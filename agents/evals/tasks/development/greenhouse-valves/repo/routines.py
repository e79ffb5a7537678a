import valves


def dry_beds(moisture):
    return [bed for bed, level in moisture.items() if level < 30]


def dawn_cycle(moisture):
    for bed in dry_beds(moisture):
        valves.open_valve(bed)


def dusk_cycle(moisture):
    for bed in moisture:
        valves.close_valve(bed)
