from settings import get


def submit(queue, name, attempts=None):
    if attempts is None:
        attempts = get("max_attempts")
    queue.append({"name": name, "attempts": attempts})


def next_job(queue):
    return queue.pop(0) if queue else None
