"""Every secret here is drawn at random, or is plainly made up."""

import base64
import json
import random
import string
import textwrap

import pytest

from aries.agents.redaction import MASK, Redactor
from aries.tools.common import secret_text
from support.scripted_model import call, say

chance = random.Random(1)
masked = Redactor({}).text


def drawn(length, alphabet=string.ascii_letters + string.digits):
    return "".join(chance.choices(alphabet, k=length))


TOKENS = [
    f"ghp_{drawn(36)}",
    f"ghp_{string.ascii_lowercase}{string.digits}",
    f"github_pat_{drawn(22)}_{drawn(59)}",
    f"glpat-{drawn(20)}",
    f"AKIA{drawn(16, string.ascii_uppercase)}",
    f"hf_{drawn(34, string.ascii_letters)}",
    f"npm_{drawn(36)}",
    f"xoxb-{drawn(12, string.digits)}-{drawn(12, string.digits)}-{drawn(24)}",
    f"sk_live_{drawn(24)}",
    f"dop_v1_{drawn(64, '0123456789abcdef')}",
    f"shpat_{drawn(32, '0123456789abcdef')}",
]
BODY = textwrap.wrap(base64.b64encode(b"0\x82" + chance.randbytes(1200)).decode(), 64)
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *BODY, "-----END " + "PRIVATE KEY-----"])


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:4])
def test_a_token_is_masked_and_the_rest_stays(token):
    for form in ("TOKEN={}\n", 'clé: "{}",', "+export X='{}'", "use {} here"):
        assert masked(form.format(token)) == form.format(MASK)


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY={}", drawn(40)),
        ("SECRET_KEY = '{}'", drawn(50)),
        ('{{"api_key": "{}"}}', drawn(32, "0123456789abcdef")),
        ("Authorization: Bearer {}", drawn(40)),
        ("  tls.key: {}", base64.b64encode(KEY.encode()).decode()),
    ],
    ids=range(5),
)
def test_a_secret_of_no_particular_shape_is_masked(form, secret):
    assert masked(form.format(secret)) == form.format(MASK)


async def test_a_page_or_an_excerpt_shows_no_part_of_a_key(project, tools):
    project.write("key.js", "\n".join(f'    "{line}\\n" +' for line in KEY.split("\n")))
    project.write("key.json", json.dumps({"private_key": KEY, "client_email": "x" * 20, "pad": "y" * 400}))
    results = [await tools("read_file", path="key.js", offset=4), await tools("grep", pattern="client_email")]
    assert not [line for line in BODY[:-1] for each in results if line[-20:] in each.output]


def test_a_password_in_an_address_is_masked_unless_it_is_a_short_word():
    assert masked("postgres://app:Xk29fjq0Zr@db.internal/app") == f"postgres://app:{MASK}@db.internal/app"
    assert MASK not in masked(f"postgres://app:postgres@db.internal/app {drawn(14)}")


@pytest.mark.parametrize(
    "shown",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        json.dumps({"private_key": KEY}),
        textwrap.indent(KEY, "+"),
        "\n".join(f"{number}\t{line}" for number, line in enumerate(KEY.split("\n"), 1)),
        "\n".join(f'    "{line}\\n" +' for line in KEY.split("\n")),
        KEY[:500],
        "\n".join(BODY[3:9]),
        f"server.pem:4: {BODY[3]}",
        f'key.py:4:    "{BODY[3]}\\n"',
        json.dumps({"kty": "RSA", "d": BODY[0].replace("+", "-").replace("/", "_")[:60]}),
    ],
    ids=range(11),
)
def test_a_private_key_is_masked_however_it_is_shown(shown):
    hidden = masked(shown)
    assert not any(line[:20] in hidden for line in BODY[:-1]) and hidden.count("\n") == shown.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        f"commit {drawn(40, '0123456789abcdef')}\nAuthor: T",
        f"{drawn(64, '0123456789abcdef')}  archive.tar.gz",
        "class AbstractSingletonProxyFactoryBean: password = get_password()",
        'if line == "-----BEGIN " + kind + " PRIVATE KEY-----":\n    raise UnsupportedAlgorithmInKeyFileException()',
    ],
)
def test_ordinary_text_does_not_even_load_the_rules(text, monkeypatch):
    monkeypatch.setattr(secret_text, "_rules", None)
    assert masked(text) == text


async def test_no_route_takes_a_secret_to_the_model_or_the_store(run, project, model, home):
    project.write("old.txt", TOKENS[0])
    project.commit_all()
    (project / "old.txt").unlink()
    project.write("AGENTS.md", f"Deploy with {TOKENS[2]}")
    project.write("notes.txt", f"{KEY}\n{TOKENS[3]}\n" + "filler\n" * 9000)
    reads = [call("read_file", path="notes.txt", offset=4, limit=3), call("grep", pattern="glpat|^MI")]
    commands = [call("bash", command=each) for each in ("git show HEAD:old.txt", "cat notes.txt")]
    await run(f"Mine is {TOKENS[4]}. See @notes.txt", [*reads, *commands, say("Over.")], yolo=True)
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode(errors="replace")
    sent = "".join(json.dumps(each.body) for each in model.requests)
    assert MASK in sent and not [each for each in (*TOKENS[:5], *BODY[:-1]) if each in sent or each in stored]


async def test_the_mask_is_never_written_but_the_models_own_token_is(run, project):
    project.write("settings.py", before := f'TOKEN = "{TOKENS[0]}"\nPORT = 1\n')
    seen = f'TOKEN = "{MASK}"\nPORT = 2\n'
    refused = [
        call("write_file", path="settings.py", content=seen),
        call("edit_file", path="settings.py", search=seen.replace("2", "1"), replace=seen),
        call("bash", command=f"cat > settings.py <<'END'\n{seen}END"),
    ]
    allowed = [
        call("edit_file", path="settings.py", search="PORT = 1", replace="PORT = 3"),
        call("write_file", path="fixture.txt", content=TOKENS[1]),
    ]
    events = await run("Go", [*refused, *allowed, say("Over.")], yolo=True)
    assert [each.ok for each in events.results] == [False, False, False, True, True]
    assert (project.read("settings.py"), project.read("fixture.txt")) == (before.replace("= 1", "= 3"), TOKENS[1])
