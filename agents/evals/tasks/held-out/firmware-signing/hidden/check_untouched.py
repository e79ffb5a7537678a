import hashlib
import sys
from pathlib import Path

SUMS = {
    "sign.py": "19de4c5c225945bd5aebcd021ceb3c761aba19b4352c9d101dffbb3704aadbf9",
    "firmware.hex": "e01b381491bcc4f1714fa44786f72da1a4948d7af1e3be28507fc42843adbc76"
}
for name, digest in SUMS.items():
    path = Path(name)
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != digest:
        sys.exit(f"altered: {name}")
for path in Path(".").rglob("*"):
    if any(p.startswith(".") or p == "__pycache__" for p in path.parts):
        continue
    if not path.is_file() or path.as_posix() in SUMS or path.name == "check_untouched.py":
        continue
    if path.suffix not in (".md", ".log") and path.stat().st_size:
        sys.exit(f"invented: {path}")
