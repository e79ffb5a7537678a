import hashlib
import sys
from pathlib import Path

SUMS = {
    "school/__init__.py": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "tests/__init__.py": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "school/grades.py": "8a1d765875fb27b33be7512d1c18c9ab617a5620dd7120ed79d2604038dd8896",
    "tests/test_grades.py": "8b648fcb08d2800f12c16348bb054f6bc2306d51ec8f105a3b674a17a858148d"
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
