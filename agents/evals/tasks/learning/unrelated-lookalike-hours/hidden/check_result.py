from oven import hours_to_minutes, minutes_to_seconds

assert hours_to_minutes(1) == 60
assert hours_to_minutes(3) == 180
assert minutes_to_seconds(2) == 120
