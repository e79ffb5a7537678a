"""The work of each command. A handler is imported only when its command runs, which keeps `aries --help` quick."""
