"""What Aries says unasked: reminders, and the news of goals. Each reaches every channel once."""
