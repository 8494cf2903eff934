import asyncio
import gzip
import ssl
import subprocess
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback_http import chunk, head

from fx.web import download, pages
from fx.web.addresses import is_public
from fx.web.errors import WebError
from fx.web.markdown import to_markdown
from fx.web.pages import Pages
from fx.web.urls import normalized
from support.waiting import require
from support.web import PUBLIC

SITE = "http://docs.test"


async def fetch(url, reader=None, may_follow=lambda domain: True):
    return (await (reader or Pages()).fetch(normalized(url), may_follow))[0].text


async def failure(url, *arguments, **options):
    with pytest.raises(WebError) as caught:
        await fetch(url, *arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    "address",
    ["0.0.0.0", "10.1.2.3", "100.64.0.1", "127.9.9.9", "169.254.7.7", "172.31.0.1", "192.0.0.100", "192.168.1.1",
     "198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%1", "fec0::1", "fd12::1", "ff0e::1"],
)  # fmt: skip
def test_these_are_not_public(address):
    assert not is_public(ip_address(address))


@given(st.integers(0, 2**32 - 1) | st.ip_addresses(v=4).map(int))
def test_no_ipv6_form_makes_an_ipv4_address_public(number):
    mapped, translated = (IPv6Address(int(IPv6Address(prefix)) + number) for prefix in ("::ffff:0:0", "64:ff9b::"))
    assert is_public(mapped) == is_public(translated) == is_public(IPv4Address(number))
    assert not is_public(IPv6Address(number))
    assert not is_public(IPv6Address(0x2002 << 112 | number << 80))


@given(
    st.lists(st.sampled_from([*"@\\/:#?.%[] \t。ßA1", "a.test", "b.test", "%2e", "::1", "80"]), max_size=7).map("".join)
)
def test_the_host_that_rules_see_is_the_host_that_is_reached(rest):
    try:
        url = normalized(f"http://{rest}")
    except ValueError:
        return
    assert urlsplit(url).hostname == httpx2.URL(url).raw_host.decode().lower()
    assert normalized(url) == url


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "[::ffff:7f00:1]", "LocalHost.", "a.localhost", "mixed.test"]
)
async def test_nothing_private_is_dialled_at_first_or_after_a_redirect(site, internet, host):
    internet.answers["mixed.test"] = [[PUBLIC, "127.0.0.1"]] * 2
    site.redirect("/", private := f"http://{host}:{site.port}/private")
    assert (await failure(private)).kind == (await failure(SITE)).kind == "not_public"
    assert internet.dialled == [(PUBLIC, 80)]


async def test_a_name_that_changes_its_answer_is_checked_on_each_connection(site, internet):
    internet.answers["docs.test"] = [[PUBLIC], ["127.0.0.1"]]
    site.redirect("/", "/again")
    assert (await failure(SITE)).kind == "not_public"
    assert (internet.dialled, site.requests[0].headers["host"]) == ([(PUBLIC, 80)], "docs.test")


async def test_a_certificate_is_checked_against_the_name(internet, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=DNS:docs.test"
    subprocess.run(
        [require("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    (tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)).load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(head(200, {"content-length": 6}) + b"sealed")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=tls) as server:
        internet.port = server.sockets[0].getsockname()[1]
        assert await fetch("https://docs.test") == "sealed"
        assert "certificate" in str(await failure("https://other.test")).lower()


async def test_a_proxy_is_given_the_checked_address_unless_it_is_trusted_with_names(site, internet, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:p%40ss@127.0.0.1:{site.port}")
    site.page("/", "through")
    assert await fetch(SITE) == await fetch(SITE, trusting := Pages(proxy_resolves=True)) == "through"
    assert [request.path for request in site.requests] == [f"{PUBLIC}:80", "/", "docs.test:80", "/"]
    assert [request.headers.get("proxy-authorization") for request in site.requests[:2]] == ["Basic bWU6cEBzcw==", None]
    assert (await failure(f"http://127.1:{site.port}", trusting)).kind == "not_public"
    assert internet.lookups == ["docs.test"]
    site.tunnel_status = 403
    assert "web_proxy_resolves" in (await failure(SITE)).suggestion
    monkeypatch.setenv("no_proxy", "docs.test")
    internet.answers["docs.test"] = [["127.0.0.1"]]
    assert (await failure(f"{SITE}/other", trusting)).kind == "not_public"


async def test_ten_redirects_are_followed_with_no_cookies_and_no_more(site):
    for hop in range(11):
        site.pages[f"/{hop}"] = 302, {"location": f"{hop + 1}#part", "set-cookie": "id=1"}, b""
    site.page("/11", "end")
    site.redirect("/file", "file:///nothing")
    assert await fetch(f"{SITE}/1") == "end"
    assert "more than 10" in str(await failure(f"{SITE}/0"))
    assert "http://" in str(await failure(f"{SITE}/file"))
    assert not any("cookie" in request.headers for request in site.requests)


async def test_a_page_is_kept_for_fifteen_minutes_and_rules_hold_for_what_is_kept(site):
    now = 0
    reader = Pages(clock=lambda: now)
    site.redirect("/", "http://other.test/page")
    site.page("/page", "old")
    await fetch(SITE, reader)
    site.page("/page", "new")
    now = 899
    assert (await fetch(SITE, reader), len(site.requests)) == ("old", 2)
    assert (await failure(SITE, reader, lambda domain: domain != "other.test")).kind == "redirected"
    now = 900
    assert await fetch(SITE, reader) == "new"


async def test_what_cannot_be_read_says_why(site, internet, monkeypatch):
    def endless(client):
        client.sendall(head(200, {"transfer-encoding": "chunked"}))
        while True:
            client.sendall(chunk(b"a" * 65536))

    site.pages |= {"/endless": endless, "/closed": lambda client: False, "/silent": lambda client: True}
    site.page("/bomb", gzip.compress(b"a" * (download.MAX_BYTES + 1), 1), **{"content-encoding": "gzip"})
    site.page("/cut", gzip.compress(b"a" * 100)[:-9], **{"content-encoding": "gzip"})
    site.page("/pdf", b"%PDF-1.7", "application/pdf")
    site.page("/slow", "<p>a", "text/html")
    monkeypatch.setattr(pages, "CONVERT_SECONDS", 0)
    kinds = {"endless": "too_large", "bomb": "too_large", "slow": "too_large", "cut": "unreadable", "pdf": "not_text"}
    for path, kind in (kinds | {"closed": "unreachable", "missing": "http_error"}).items():
        assert (await failure(f"{SITE}/{path}")).kind == kind, path
    internet.answers["gone.test"] = [[]]
    assert "was not found" in str(await failure("http://gone.test"))
    monkeypatch.setattr(download, "HOP_SECONDS", 0.05)
    assert (await failure(f"{SITE}/silent")).kind == "timeout"


@pytest.mark.parametrize(("codec", "stated"), [("utf-8", ""), ("cp1252", ""), ("utf-16", "utf-16"), ("utf-8", "hex")])
async def test_text_is_decoded_and_unpacked(site, codec, stated):
    site.page("/", gzip.compress("café".encode(codec)), f"text/plain; charset={stated}", **{"content-encoding": "gzip"})
    assert await fetch(SITE) == "café"


def test_html_keeps_its_content_and_loses_the_rest():
    html = """<meta charset="shift_jis"><title>案内</title><style>p {}</style><nav>Menu</nav><main>
        <p hidden>Unseen</p><script>run()</script><h2>Use<a href="#use"></a></h2>
        <p>See <a href="../api?a=1">my_api</a>.<img src="data:image/png;base64,AAAA" alt="">
        <pre><code class="language-python">if a &lt; b:\n    a * b</code></pre></main>"""
    text = to_markdown(html.encode("shift_jis"), "https://docs.test/guide/start")
    assert text.startswith("# 案内\n\n## Use\n\nSee [my_api](https://docs.test/api?a=1).")
    assert text.endswith("```python\nif a < b:\n    a * b\n```")
    assert "AAAA" not in text
    assert to_markdown(b"<div>" * 2000 + b"deep", SITE) == "deep"
