import gzip
import hashlib
import random
import ssl
import subprocess
import time
from threading import Event

import pytest

from aries.tools import ToolError
from aries.tools.common.encoding import decode
from aries.tools.common.paging import pages_of
from aries.tools.research import documents
from aries.tools.research.filetypes import is_misnamed_page, type_of
from support.site import Page, Site, as_json, redirect

HERONS = "<p>The café counts forty herons.</p>"


def pdf_of(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, offsets = "%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(f"{len(body):010} 00000 n \n")
        body += f"{number} 0 obj\n{content}\nendobj\n"
    table = f"xref\n0 6\n0000000000 65535 f \n{''.join(offsets)}trailer\n<</Size 6/Root 1 0 R>>"
    return f"{body}{table}\nstartxref\n{len(body)}\n%%EOF".encode()


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (Page(HERONS.encode("cp1252"), "text/html; charset=ISO-8859-1"), "café counts"),
        (Page(f'<meta charset="windows-1252">{HERONS}'.encode("cp1252")), "café counts"),
        (Page(f'<meta charset="windows-1252">{HERONS}'.encode("cp1252"), "text/html; charset=utf-8"), "café counts"),
        (Page(HERONS, "text/html; charset=iso-8859-1"), "café counts"),
        (Page(HERONS.encode("utf-16")), "café counts"),
        (Page(HERONS.encode("cp1252"), "text/html; charset=x-nope"), "café counts"),
        (Page("<p>鷺が四十羽います。</p>".encode("shift_jis"), "text/html; charset=Shift_JIS"), "鷺が四十羽います。"),
        (Page(f'<?xml version="1.0" encoding="utf-8"?><html>{HERONS}</html>', "application/xhtml+xml"), "café counts"),
        (Page(b"a,b\r\n1,2\r\n", "text/csv"), "a,b\n1,2"),
        (Page('{"name": "caf\\u00e9", "price": 1.10}', "application/json"), '{"name": "café", "price": 1.10}'),
        (Page(pdf_of("Forty herons"), "application/octet-stream"), "[PDF page 1]\nForty herons"),
        (Page("<table><tr><th>Bird<th>Count<tr><td>Heron<td>40</table>"), "Bird | Count\nHeron | 40"),
        (Page("<title>t</title><main><p>Opens <time>3 May</time>, 10<sup>6</sup>.</main>"), "Opens 3 May, 10^6."),
        (Page("<table><tr><td><p>Basic</p><td><del>$20</del>$15</table><ol><li><p>Go"), "Basic | ~~$20~~ $15\n\n1. Go"),
        (Page('<meta http-equiv="Refresh" content="0; URL=https://a.example/new">'), "moved to: https://a.example/new"),
        (Page("สวัสดี".encode("cp874"), "text/plain; charset=windows-874"), "สวัสดี"),
        (Page("<pre>if x:\n    y</pre><ul><li>one<li>two</ul>"), "if x:\n    y\n\n- one\n- two"),
    ],
)
def test_a_document_is_read_as_text(page, words):
    body = page.body.encode() if isinstance(page.body, str) else page.body
    document = documents.read_document("https://a.example/", page.kind, body, Event())
    assert words in "\n".join([document.text, *(f"{link.text}: {link.url}" for link in document.links)])


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("latin-1", "cp1252", "5 € “net”"),
        ("x-sjis", "cp932", "①の設定"),
        ("GB2312", "gb18030", "中文 😀"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-2022-kr", "iso2022_kr", "한국어"),
        ("utf-7", "utf-7", "Grüße"),
        ("unicode_escape", "ascii", "a\\nb"),
        ("base64", "ascii", "YQ=="),
        ("x-user-defined", "utf-8", "café"),
        ("\udcff\0", "utf-8", "café"),
    ],
)
def test_a_label_means_what_it_does_to_a_browser_or_else_to_python(label, codec, text):
    assert decode(text.encode(codec), label) == text


async def test_a_packed_page_is_unpacked_and_read_by_its_headers_label(tools, site):
    body = gzip.compress("<p>сорок цапель".encode("koi8-r"))
    page = Page(body, "text/html; charset=koi8-r", headers={"content-encoding": "gzip"})
    assert "цапель" in (await tools("web_fetch", url=site.serve("/p", page))).output


async def test_a_feed_gives_its_entries_and_their_links(tools, site):
    item = (
        "<item><title>Caf\xe9</title><link>/one</link><description>&lt;b&gt;Forty&lt;/b&gt; herons</description></item>"
    )
    feed = f'<?xml version="1.0" encoding="iso-8859-1"?><rss><channel><title>News</title>{item}</channel></rss>'
    result = await tools("web_fetch", url=site.serve("/feed", Page(feed.encode("latin-1"), "text/xml")))
    assert f"## Café\n{site.url}/one\nForty herons" in result.output and result.data["title"] == "News"


async def test_what_a_reader_would_not_see_is_left_out_and_links_are_whole(tools, site):
    unseen = '<script>track()</script><!-- hush --><p hidden>hush</p><p style="display: none">hush</p>'
    links = '<a href="next#top">Next</a> <a href="javascript:go()">Go</a> <a href="http://[bad">Bad</a>'
    result = await tools("web_fetch", url=site.serve("/a/p", f"<title>Birds</title>{unseen}{HERONS}{links}"))
    assert "hush" not in result.output and "track" not in result.output
    assert [(link.text, link.url) for link in result.data["links"]] == [("Next", f"{site.url}/a/next")]
    assert result.output.startswith(f'<untrusted from="{site.name}"') and result.output.endswith("</untrusted>")


async def test_a_long_page_comes_in_pages_from_one_fetch_and_can_be_searched(tools, site):
    sentences = "".join(f"<p>Sentence {n} tells of the marsh, and of all the birds in it.</p>" for n in range(600))
    url = site.serve(
        "/long", f"<nav><a href='/x'>Menu</a></nav><article>{sentences}</article><footer>Call 555</footer>"
    )
    first = await tools("web_fetch", url=url)
    pages = [first, *[await tools("web_fetch", url=url, page=n) for n in range(2, first.data["pages"] + 1)]]
    text = "".join(page.data["text"] for page in pages)
    assert len(pages) > 2 and all(f"Sentence {n} " in text for n in range(600)) and "Call 555" not in text
    assert all(len(page.output) < tools.box.output_limit for page in pages)
    assert f"page {len(pages)}]" in (await tools("web_find", url=url, text="SENTENCE  599")).output
    assert "Call 555" in (await tools("web_find", url=url, text="call 555")).output
    assert "not in the page" in (await tools("web_find", url=url, text="(.*) zebra")).output
    assert "There is no page 99" in (await tools("web_fetch", url=url, page=99)).output
    assert site.paths == ["/long"]


def test_paging_loses_nothing():
    chance = random.Random(1)
    for _ in range(300):
        text, size = (
            "".join(chance.choices(["a", "bcd", " ", "\n", "\n\n"], k=chance.randrange(80))),
            chance.randint(2, 30),
        )
        pages = pages_of(text, size)
        assert "".join(pages) == text and max(map(len, pages)) <= size


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (Page("Gone", status=404), "404 Not Found"),
        (Page(status=503), "Gave up after 3 tries"),
        (Page(status=429, headers={"retry-after": "300"}), "a wait of 300 s"),
        (Page(b"\x89PNG\r\n\0\0\0", "image/png"), "web_download can save it"),
        (Page(b"%PDF-1.4 and then nothing", "application/pdf"), "PDF is damaged"),
        (Page("x" * 3000, headers={"content-length": None}), "larger than the limit"),
        (Page(gzip.compress(b"x" * 100_000), headers={"content-encoding": "gzip"}), "larger than the limit"),
        (Page("half", headers={"content-length": 100}), "broke off"),
        (redirect("/p"), "redirects more than 10 times"),
        (redirect("file:///etc/hostname"), "no web address"),
        (lambda _: time.sleep(1), "did not answer in time"),
    ],
)
async def test_a_failure_names_its_cause_and_is_no_evidence(tools, site, configure, monkeypatch, page, cause):
    monkeypatch.setattr(documents, "MAX_BYTES", 2000)
    configure(f"web.timeout = {0.05 if callable(page) else 10}")
    result = await tools("web_fetch", url=site.serve("/p", page))
    assert not result.ok and cause in result.output and [each.ok for each in result.evidence] == [False]


async def test_a_transient_failure_is_tried_again_and_a_redirect_gets_its_cookie_back(tools, site):
    site.serve("/end", lambda visit: as_json(visit.headers.get("cookie")))
    hop = Page(status=302, headers={"location": "/end", "set-cookie": "seen=1"})
    result = await tools("web_fetch", url=site.serve("/start", [Page(status=502), hop]))
    assert "seen=1" in result.output
    assert [each.target for each in result.evidence] == [f"{site.url}/start", f"{site.url}/end"]


async def test_tls_is_verified_against_the_name(tools, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext"
    names = ["subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Site(tls) as site:
        by_number = site.serve("/", HERONS)
        by_name = by_number.replace("127.0.0.1", "localhost")
        assert "cannot be trusted" in (await tools("web_fetch", url=by_name)).output
        tools.box.environment["SSL_CERT_FILE"] = str(certificate)
        assert "herons" in (await tools("web_fetch", url=by_name)).output
        assert "cannot be trusted" in (await tools("web_fetch", url=by_number)).output


async def test_a_download_is_saved_whole_with_its_hash(tools, site, project):
    content, shown = random.Random(2).randbytes(300_000), []
    arguments = {"url": site.serve("/f", Page(content, "application/zip")), "path": "data/f.zip"}
    result = await tools.box.run(await tools.box.bind("web_download", arguments), shown.append)
    assert (project / "data/f.zip").read_bytes() == content and shown[0].endswith("of 0.3 MB")
    digest = hashlib.sha256(content).hexdigest()
    assert [(each.kind, each.digest) for each in result.evidence] == [("download", digest), ("file", digest)]


@pytest.mark.parametrize(
    ("page", "expected", "cause"),
    [
        (Page("x" * 2000, headers={"content-length": None}), "", "limit of 0.001 MB"),
        (Page("half", headers={"content-length": 100}), "", "broke off"),
        (Page("other"), "0" * 64, "not the one expected"),
        (Page(status=403), "", "403"),
    ],
)
async def test_a_failed_download_changes_nothing(tools, site, project, configure, page, expected, cause):
    configure("web.max_download_mb = 0.001")
    project.write("old.txt", "mine")
    for path in ("old.txt", "new/new.txt"):
        result = await tools("web_download", url=site.serve("/f", page), path=path, sha256=expected)
        assert not result.ok and cause in result.output
    assert [each.name for each in project.root.iterdir()] == ["old.txt"] and project.read("old.txt") == "mine"


@pytest.mark.parametrize(
    ("body", "path", "kind"),
    [
        (b"PK\x03\x04\x14\x00\x00\x00", "a.tar", "application/zip"),
        (b"%PDF-1.4\n", "a.zip", "application/pdf"),
        (b"\x89PNG\r\n\x1a\n\x00", "a.jpg", "image/png"),
        (b"BMW,1\n", "a.csv", "text/plain"),
        (b"", "a.bin", "text/plain"),
        (b"\x00\x07\x03", "a.bin", "application/octet-stream"),
        (b"<!doctype html><p>Hi", "a.html", "text/html"),
        (b"<!doctype html><p>Hi", "saved", "text/html"),
    ],
)
def test_a_files_type_is_told_from_its_start(body, path, kind):
    assert type_of(body, path) == kind


async def test_a_download_names_its_real_type(tools, site):
    result = await tools("web_download", url=site.serve("/f", Page(b"%PDF-1.4\n", "application/x-tar")), path="a.zip")
    assert result.data["type"] == "application/pdf" and "application/pdf" in result.output
    assert (await tools("web_download", url=site.serve("/f", "<!doctype html><p>Hi"), path="saved")).ok


@pytest.mark.parametrize("start", ["<!DOCTYPE html>", "\ufeff\n<!-- x -->\n<HTML>", '<?xml version="1.0"?><html>'])
def test_a_web_page_is_known_under_any_other_name(start):
    assert all(
        is_misnamed_page(start.encode(), name, "/a.zip") for name in ("a.zip", "a.pdf", "a.csv", "a.safetensors")
    )
    assert not is_misnamed_page(start.encode(), "a.html", "/a.zip")


async def test_a_web_page_is_not_saved_as_something_else(tools, site, project):
    result = await tools("web_download", url=site.serve("/a.zip", Page("<!DOCTYPE html>", "application/zip")), path="a")
    assert not result.ok and "a web page" in result.output and not any(project.root.iterdir())


async def test_an_archive_that_is_labelled_as_packed_stays_packed(tools, site, project):
    page = Page(gzip.compress(b"tar"), "application/x-tar", headers={"content-encoding": "gzip"})
    await tools("web_download", url=site.serve("/a.tar.gz", page), path="a.tar.gz")
    assert (project / "a.tar.gz").read_bytes() == page.body


async def test_a_download_stays_in_the_project(tools, site):
    result = await tools("web_download", url=site.serve("/f", "x"), path="../out.txt")
    assert "outside the project" in result.output and not site.visits
    with pytest.raises(ToolError, match="sha256"):
        await tools("web_download", url=site.url, path="f", sha256="short")
