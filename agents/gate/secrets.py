"""Files that hold credentials, going by their names."""

import re

_SECRET = re.compile(
    r"(^|/)([^/]*\.env|\.env\.(?!example$|sample$|template$|dist$)[^/]+|\.envrc|\.netrc|\.npmrc|\.pypirc"
    r"|id_(rsa|dsa|ecdsa|ed25519)|[^/]+\.(pem|key|p12|pfx))$",
    re.IGNORECASE,
)


def is_secret(path: str) -> bool:
    return bool(_SECRET.search(path))
