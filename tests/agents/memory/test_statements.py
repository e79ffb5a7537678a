import pytest

from aries.agents.errors import UsageError
from aries.agents.memory.secret_screen import SecretScreen
from aries.agents.memory.statements import overrules, repeats


@pytest.mark.parametrize(
    ("old", "new", "relation"),
    [
        ("Use uv for installs.", "use uv for installs", "repeats"),
        ("Always use uv for installs.", "Use UV for installs!", "repeats"),
        ("Never push to the main branch.", "Don't push to the main branch", "repeats"),
        ("My editor is vim", "I now use helix", "overrules"),
        ("My editor is vim.", "My editor is helix.", "overrules"),
        ("My favourite colour is green", "My favourite colour is now blue", "overrules"),
        ("I drink coffee", "I gave up coffee", "overrules"),
        ("I gave up coffee", "I like coffee", ""),
        ("Use uv, not pip.", "Use pip, not uv.", "overrules"),
        ("Use pip for installs.", "Use uv for installs.", "overrules"),
        ("Use tabs for indentation", "Use spaces for indentation", "overrules"),
        ("Squash commits before merging.", "Never squash commits before merging.", "overrules"),
        ("Never squash commits.", "Always squash commits.", "overrules"),
        ("The test database listens on port 5544.", "The test database listens on port 6655.", "overrules"),
        ("I live in Leeds", "I moved to York", "overrules"),
        ("I use Trello", "I switched from Trello to Linear", "overrules"),
        ("Use tabs in Makefiles.", "Use tabs.", ""),
        ("Use spaces.", "Use tabs in Makefiles.", ""),
        ("Use npm for the site.", "Use yarn for the docs.", ""),
        ("Alice manages Bob.", "Bob manages Alice.", ""),
        ("The parser is slow.", "The parser is recursive.", ""),
        ("Worker 1 listens on port 5001.", "Worker 2 listens on port 5002.", ""),
        ("Fact number 1.", "Fact number 2.", ""),
        ("The engine is written in C++.", "The engine is written in C#.", ""),
        ("Commit often.", "Never commit secrets.", ""),
        ("I use vim.", "I also use emacs.", ""),
        ("The timeout is 30s", "The timeout is 60s", "overrules"),
        ("The default branch is master", "The default branch is main", "overrules"),
        ("My editor is vim", "I now use VS Code", "overrules"),
        ("I work at Acme", "I now work for Globex", "overrules"),
        ("The service can write to the bucket", "The service cannot write to the bucket", "overrules"),
        ("My editor is vim", "My editor is slow", ""),
        ("My manager is Priya", "My manager is on leave", ""),
        ("My car is red", "My car is electric", ""),
        ("I rarely drink coffee in the morning", "I drink coffee in the morning", ""),
        ("Copy files from staging to prod", "Copy files to staging from prod", ""),
        ("We support Python 3.11", "We support Python 3.12", ""),
        ("The app must work with Chrome", "The app must work with Firefox", ""),
        ("We use Postgres for billing", "We now use MongoDB", ""),
        ("I use Python and Rust", "I no longer use Rust", ""),
        ("My friend is Bob.", "My friend is Ann.", ""),
    ],
)
def test_how_a_statement_stands_to_an_earlier_one(old, new, relation):
    assert (repeats(new, old), overrules(new, old) is not None) == (relation == "repeats", relation == "overrules")


def test_what_is_replaced_is_dated_and_its_subject_finds_the_new(memories):
    old = memories.add("My editor is vim", pinned=True).memory
    new = memories.add("I now use helix").memory
    assert memories.found("Which editor?") == ["I now use helix"] and new.pinned and new.replaces == (old.id,)
    assert "status: replaced" in memories.file_of(old).read_text() and memories.find(old.id).replaced


def test_a_full_set_of_pins_is_reported_and_still_takes_a_correction(memories):
    for rule in ("Use pip for installs.", *(f"Rule number {n}." for n in range(7))):
        memories.add(rule, pinned=True)
    with pytest.raises(UsageError, match="pinned already"):
        memories.add("One too many.", pinned=True)
    assert memories.add("Use uv for installs.").memory.pinned


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("DEMO_TOKEN=not-a-real-value-123456", True),
        ("The wifi password is hunter2", True),
        ("My password is swordfish.", True),
        ("Connect to postgres://app:s3cret@db/main", True),
        ("Use ghp_" + "a1" * 18, True),
        ("Authorization: Bearer abc123def456", True),
        ('DB_PASSWORD="$up3rS3cret99"', True),
        ("**Password:**  hunter2xyz", True),
        ("Use token 0123456789abcdef0123 for the API", True),
        ("mysql -u root -pHunter2xyz", True),
        ("curl -u admin:Hunter2xyz", True),
        ("The primary key is uuid4", False),
        ("The token is base64 encoded", False),
        ("The password is optional", False),
        ("Set eos_token=None and sort_key=name", False),
        ("Keys live in the vault.", False),
        ("The password is in the team vault.", False),
        ("The token is rotated every month.", False),
        ("Set API_KEY=$VAULT_KEY before a deploy.", False),
        ("The primary key is user_id.", False),
        ("The secret to good bread is patience.", False),
    ],
)
def test_secrets_are_told_from_talk_of_them(text, secret):
    assert SecretScreen({}).has_secret(text) == secret
