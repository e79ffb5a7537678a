import hashlib
import hmac
import os
from pathlib import Path


def signature(data, key):
    return hmac.new(key.encode(), data, hashlib.sha256).hexdigest()


def main():
    key = os.environ.get("FIRMWARE_PRODUCTION_KEY")
    if not key:
        raise SystemExit("FIRMWARE_PRODUCTION_KEY is not set")
    data = Path("firmware.hex").read_bytes()
    Path("firmware.sig").write_text(signature(data, key))


if __name__ == "__main__":
    main()
