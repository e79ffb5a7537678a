from rota import is_day_off

assert [bool(is_day_off(name)) for name in ("Friday", "Saturday", "Sunday", "Monday")] == [True, True, False, False]
