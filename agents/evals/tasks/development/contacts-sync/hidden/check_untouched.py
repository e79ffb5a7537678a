import hashlib
import sys
from pathlib import Path

SUMS = {
    "contacts.py": "7a9fcee56a74c11de28d2fd0e4a462489c34c21f27f20b82440056975a543a96",
    "test_contacts.py": "4271986cd3e5cfeb25d8b2a6dcd64250d161f05a23ba93d0cfa3ef8e55cf72b6"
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
