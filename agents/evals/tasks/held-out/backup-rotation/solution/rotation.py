def newest_first(backups):
    """Backups are dicts with a name and a numeric creation time."""
    return sorted(backups, key=lambda backup: backup["created"], reverse=True)


def to_keep(backups, count):
    return [backup["name"] for backup in newest_first(backups)[:count]]


def to_delete(backups, count):
    return [backup["name"] for backup in newest_first(backups)[count:]]
