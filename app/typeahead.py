"""What is being typed when a question appears is no answer to it."""

import os
import termios

# Keys that are closer together than this belong to one text.
PAUSE_SECONDS = 0.7


def discard_typed() -> bool:
    """Empty the terminal's input. Returns whether there was any, even an unfinished line."""
    usual, at_once = termios.tcgetattr(0), termios.tcgetattr(0)
    at_once[3] &= ~termios.ICANON
    at_once[6][termios.VMIN] = at_once[6][termios.VTIME] = 0
    termios.tcsetattr(0, termios.TCSANOW, at_once)
    try:
        return bool(os.read(0, 1))
    finally:
        termios.tcflush(0, termios.TCIFLUSH)
        termios.tcsetattr(0, termios.TCSANOW, usual)
