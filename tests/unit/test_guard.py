"""The guard as a function, with a table for a resolver, and on loopback."""

import gzip
import os
import ssl
import tracemalloc
import zlib

import httpx
import pytest
import trustme
from loopback import Answer

from total_recall.core.outside.guard import GuardedTransport, Refused, checked_addresses
from total_recall.core.outside.http import RequestFailed, send

NAMES = {
    "public.example": ["93.184.216.34", "2606:2800:220:1::1"],
    "mixed.example": ["93.184.216.34", "10.0.0.7"],
    "wiki.example": ["192.168.1.9"],
    "localhost": ["127.0.0.1"],
}
NOT_PUBLIC = """
    127.0.0.1 127.1 127.0.0.1. 2130706433 0x7f000001 0x7f.1 017700000001 0 0.0.0.0 10.1.2.3
    172.16.0.1 192.168.0.1 169.254.169.254 0xa9fea9fe 100.100.100.200 192.0.0.192 168.63.129.16
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [fe80::1] [fec0::1] [fd00:ec2::254]
    [ff0e::1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::10.0.0.1] [64:ff9b::a00:1] [64:ff9b:1::1]
    [2002:7f00:1::] [2001::1] [2001:db8::1] localhost LOCALHOST mixed.example wiki.example
"""


def check(url, *allowed):
    return checked_addresses(httpx.URL(url), allowed, NAMES.__getitem__)


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_what_is_not_public_is_refused_in_any_spelling(host):
    with pytest.raises(Refused, match="allow_hosts"):
        check(f"http://{host}/")


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/passwd",
        "ftp://public.example/",
        "gopher://public.example/",
        "http://wiki.example@public.example/",
        "http://public.example:65616/",
        "http:///path",
        "http://[oops/",
        "http://127.0.0.1%00.example/",
        "http://a..example/",
    ],
)
def test_only_plain_web_addresses_pass(url):
    with pytest.raises(Refused, match="http or https"):
        check(url, "public.example")


def test_public_addresses_pass():
    assert check("https://public.example/a") == NAMES["public.example"]
    assert check("http://1.1.1.1/") == ["1.1.1.1"]
    assert check("http://[64:ff9b::101:101]/") == ["64:ff9b::101:101"]


def test_allowing_a_host_allows_no_other_name_or_port():
    assert check("http://wiki.example:81/", "Wiki.example") == ["192.168.1.9"]
    assert check("https://wiki.example/", "https://wiki.example:443/") == ["192.168.1.9"]
    assert check("http://[::1]:81/", "[::1]:81") == ["::1"]
    for url in ("http://wiki.example:82/", "http://192.168.1.9:81/", "http://localhost:81/"):
        with pytest.raises(Refused):
            check(url, "wiki.example:81", "example", "")


def test_a_redirect_from_an_allowed_server_is_checked_again(serve):
    allowed, refused = serve(), serve()
    allowed.script(Answer("", 302, {"Location": refused.url}))
    with pytest.raises(Refused):
        send("it", "GET", allowed.url, transport=GuardedTransport([allowed.url]))
    assert (len(allowed.requests), refused.requests) == (1, [])


def test_it_connects_to_the_address_that_it_checked_and_through_no_proxy(serve):
    server, proxy, asked = serve(), serve(), []
    os.environ["HTTP_PROXY"] = proxy.url
    server.script(Answer("", 302, {"Location": "/moved"}), "found")
    host = server.url.replace("http://127.0.0.1", "localhost")
    addresses = ["127.0.0.2", "127.0.0.1"]
    guard = GuardedTransport(["localhost"], lambda name: asked.append(name) or addresses)
    answer = send("it", "GET", f"http://{host}/", transport=guard)
    assert (answer.body, answer.url) == (b"found", f"http://{host}/moved")
    assert [request.headers["host"] for request in server.requests] == [host, host]
    assert (asked, proxy.requests) == (["localhost", "localhost"], [])
    elsewhere = GuardedTransport(["localhost"], lambda _: ["127.0.0.2"])
    with pytest.raises(RequestFailed, match="could not be reached"):
        send("it", "GET", f"http://{host}/", transport=elsewhere)


@pytest.mark.parametrize(("certified", "is_trusted"), [("localhost", True), ("127.0.0.1", False)])
def test_the_certificate_must_be_for_the_name(serve, tmp_path, certified, is_trusted):
    authority, server = trustme.CA(), serve()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    os.environ["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(certified).configure_cert(context)
    server.use_tls(context)
    url = server.url.replace("http://127.0.0.1", "https://localhost")
    guard = GuardedTransport(["localhost"], lambda _: ["127.0.0.1"])
    if is_trusted:
        assert send("it", "GET", url, transport=guard).status == 200
    else:
        with pytest.raises(RequestFailed, match="CERTIFICATE"):
            send("it", "GET", url, transport=guard)


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_packed_answers_are_unpacked(serve, coding, pack):
    server, text = serve(), os.urandom(100_000).hex().encode()
    server.script(Answer(pack(text), headers={"Content-Encoding": coding}))
    assert send("it", "GET", server.url, max_bytes=len(text)).body == text


def test_a_decompression_bomb_is_never_unpacked_whole_not_even_in_a_redirect(serve):
    server, bomb = serve(), gzip.compress(bytes(40 * 2**20))
    send("it", "GET", server.url)  # loads what a request needs
    headers = {"Content-Encoding": "gzip", "Location": "/next"}
    server.script(Answer(bomb, 302, headers), Answer(bomb, 200, headers))
    tracemalloc.start()
    try:
        with pytest.raises(RequestFailed, match="too much"):
            send("it", "GET", server.url, max_bytes=2**20)
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
