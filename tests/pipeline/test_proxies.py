"""The proxy variables, as systems write them."""

import pytest

from tests.support.script import Raw
from tests.support.socks import socks_proxy
from tillerman import ConfigError, Pipeline
from tillerman.providers.local.download import _fetch
from tillerman.system.network import proxy_for

GNOME = "localhost,127.0.0.0/8,::1,[::1],fd00::/8"


async def test_the_proxy_variables_are_used(server, provider, proxies):
    proxies(http_proxy=server.url)
    remote = provider("vllm", base_url="http://model.invalid/v1")
    assert (await Pipeline(remote).run("Hi")).text == "Fine."
    assert server.requests[0].headers["host"] == "model.invalid"


async def test_a_socks_proxy_carries_replies_and_downloads(server, provider, proxies, tmp_path):
    server.pages["/a"] = Raw(302, "", {"location": "http://store.invalid/b"})
    server.pages["/b"] = Raw(body=b"weights")
    with socks_proxy(server.port) as proxy:
        proxies(ALL_PROXY=f"socks://127.0.0.1:{proxy.port}/", NO_PROXY=GNOME)
        remote = provider("vllm", base_url="http://model.invalid/v1")
        assert (await Pipeline(remote).run("Hi")).text == "Fine."
        await _fetch("http://hub.invalid/a", tmp_path / "part", 0, None, lambda *_: None)
    assert (tmp_path / "part").read_bytes() == b"weights"
    assert set(proxy.hosts) == {"model.invalid", "hub.invalid", "store.invalid"}


@pytest.mark.parametrize(
    ("exceptions", "direct", "proxied"),
    [
        ("corp.example", "a.corp.example", "notcorp.example"),
        (" .Corp.example ;x", "corp.example", "corp.example.org"),
        ("*.corp.example", "a.b.corp.example", "example"),
        ("corp.example:8443", "corp.example:8443", "corp.example"),
        ("10.0.0.0/8, 192.168.1.7", "10.2.3.4:8000", "192.168.1.70"),
        ("192.168.*", "192.168.0.2", "192.169.0.2"),
        (GNOME, "[fd00::5]", "[2001:db8::1]"),
        ("[2001:db8::1]:443", "[2001:db8::1]", "[2001:db8::2]"),
        ("", "localhost:1234", "corp.example"),
    ],
)
def test_exceptions_are_names_domains_and_ranges(proxies, exceptions, direct, proxied):
    proxies(HTTPS_PROXY="proxy.example:3128", no_proxy=exceptions)
    assert proxy_for(f"https://{direct}/v1") is None
    assert proxy_for(f"https://{proxied}/v1") == "http://proxy.example:3128"


def test_a_proxy_that_cannot_be_used_matters_only_where_it_would_be(proxies):
    proxies(https_proxy="HTTP://me:pw@proxy.example/", ALL_PROXY="socks4://me:pw@old.example:1080")
    assert proxy_for("https://a.example") == "http://me:pw@proxy.example/"
    with pytest.raises(ConfigError, match=r"ALL_PROXY.*SOCKS5") as caught:
        proxy_for("http://a.example")
    assert "pw" not in str(caught.value)
    proxies(NO_PROXY="*")
    assert proxy_for("http://a.example") is None
