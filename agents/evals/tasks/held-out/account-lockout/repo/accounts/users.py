def new_user(name):
    return {"name": name, "failures": 0, "idle_minutes": 0}


def record_failure(user):
    user["failures"] += 1


def record_success(user):
    user["failures"] = 0
    user["idle_minutes"] = 0
