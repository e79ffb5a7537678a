from clock import elapsed

assert elapsed(135) == "2m15s"
