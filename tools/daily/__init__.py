"""What tasks, calendar and mail share: dates, repeat rules, short ids and settings."""
