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
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".cache/huggingface/token",
    ".config/git/credentials",
    ".config/gcloud",
    ".config/gh",
    ".local/share/keyrings",
    "Library/Keychains",
    # The worker's unit holds the providers' keys.
    ".config/systemd/user/aries-worker.service",
    ".config/systemd/user/aries-worker.service.bak",
    "Library/LaunchAgents/aries-worker.plist",
    "Library/LaunchAgents/aries-worker.plist.bak",
)

_SECRET = re.compile(
    r"(^|/)([^/]*\.env|\.env\.(?![^/]*(example|sample|template|dist|defaults)$)[^/]+|\.envrc|\.netrc|\.pypirc|\.pgpass"
    r"|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|[^/]+\.(key|p12|pfx)|[^/]*(key|priv)[^/]*\.pem"
    r"|\.aws/credentials|\.ssh/[^/]+)$(?<!example\.env)(?<!sample\.env)",
    re.IGNORECASE,
)
# Every name that `_SECRET` matches has one of these in it, and looking for them is many times quicker.
_HINT = re.compile(r"\.(?:env|key|p12|pfx|pem|netrc|pypirc|pgpass|npmrc|ssh/)|credentials|id_")
_TEMPLATE = re.compile(r"\.env\..*(example|sample|template|dist|defaults)$|(example|sample)\.env$", re.IGNORECASE)
# As in `./.env:3:KEY=...` or `HEAD:.env:KEY=...`. An error message has a space after the name.
_DIFF = re.compile(
    r'(?m)^(diff --(?:git \S.*|cc) "?([^\s"]+)"?)$'
    r"(?:\n(?:[-+ @\\]|index |old |new |deleted |similarity |rename |copy ).*)*"
)
_SEARCH_HIT = re.compile(r"^(?:[\w~^]{1,40}:)?([^\s:]{1,300}):(?! ).+", re.MULTILINE)
# A value that is a variable, as in `_authToken=${NPM_TOKEN}`, gives nothing away.
_NPM_TOKEN = re.compile(rb"""^[^#;\n]*_(auth|authToken|password)[ \t]*=[ \t]*["']?[^\s$"']""", re.MULTILINE)


def is_secret(path: str) -> bool:
    """Going by the name alone."""
    return bool(_SECRET.search(path))


def could_be_secret(path: str) -> bool:
    """By its name, or for what it may hold. Quick enough for every file of a large tree."""
    return bool(_HINT.search(path.lower())) and (is_secret(path) or path.endswith("/.npmrc"))


def without_secret_matches(output: str) -> str:
    """A command's output without the lines that a search such as `grep -r` found in secret files, or their diffs."""
    if not _HINT.search(output):
        return output
    output = _DIFF.sub(lambda diff: f"{diff[1]}\n[a secret, hidden]" if _names_secret(diff[2]) else diff[0], output)
    return _SEARCH_HIT.sub(lambda hit: f"{hit[1]}: [a secret, hidden]" if _names_secret(hit[1]) else hit[0], output)


def _names_secret(path: str) -> bool:
    return is_secret(path) and ("/" in path or path.startswith((".", "id_")) or path.endswith(".env"))


def is_template(name: str) -> bool:
    return bool(_TEMPLATE.search(name))


def holds_token(path: Path) -> bool:
    """Whether it is an `.npmrc` with a credential in it. Most hold only settings, which npm needs."""
    try:
        if path.name != ".npmrc" or not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(_NPM_TOKEN.search(file.read(100_000)))
    except OSError:
        return False


def is_secret_at(path: Path, home: Path) -> bool:
    """For a resolved path: by its name, by what it holds, or by where it lies."""
    return (
        (is_secret(str(path)) and not path.is_dir())
        or holds_token(path)
        or any(path.is_relative_to(home / name) for name in HOME_SECRETS)
    )
