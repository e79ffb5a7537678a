"""Goals: work that goes on in the background, alone or as a team."""
