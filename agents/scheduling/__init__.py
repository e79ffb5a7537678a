"""Goals and schedules as they are stored, and the stages that they go through. `goals` runs them."""
