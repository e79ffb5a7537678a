import hashlib
import sys
from pathlib import Path

SUMS = {
    "usage.py": "bb3950ee815151272ebe3e251bd216bd5bb7578f81ea413699a91588e2a1fe98",
    "data/february.csv": "46b8ae7ab2c4bd58c428caafcac969909a86b360256441fc2adc6c9a144a681b",
    "test_usage.py": "37bcbc2d327febe2f5f5447a21175a7d5fdd4b6ae8dc0d935f2c23a5ddd3fb64"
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
