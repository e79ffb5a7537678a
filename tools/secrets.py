"""Files that hold credentials."""

import re
from pathlib import Path

# Folders and files under the user's home.
HOME_SECRETS = (
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".password-store",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".local/share/keyrings",
    "Library/Keychains",
)

_SECRET = re.compile(
    r"(^|/)([^/]*\.env|\.env\.(?![^/]*(example|sample|template|dist|defaults)$)[^/]+|\.envrc|\.netrc|\.pypirc|\.pgpass"
    r"|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|[^/]+\.(key|p12|pfx)|[^/]*(key|priv)[^/]*\.pem"
    r"|\.aws/credentials|\.ssh/[^/]+)$(?<!example\.env)(?<!sample\.env)",
    re.IGNORECASE,
)


def is_secret(path: str) -> bool:
    """Going by the name alone."""
    return bool(_SECRET.search(path))


def is_secret_at(path: Path, home: Path) -> bool:
    """For a resolved path: by its name, or by where it lies."""
    return (is_secret(str(path)) and not path.is_dir()) or any(
        path.is_relative_to(home / name) for name in HOME_SECRETS
    )
