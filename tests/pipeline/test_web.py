import json

import pytest

from tests.support.script import Raw
from tests.support.web import Web
from tillerman import ToolContext, ToolError
from tillerman.tools.web import fetching, web_search

HTML = {"content-type": "text/html; charset=iso-8859-1"}


@pytest.fixture
def site():
    with Web(
        {
            "/page": Raw(
                body=b"<script>x</script><h1>Caf\xe9</h1><a href='/b'>more</a>", headers=HTML
            )
        }
    ) as made:
        yield made


def fetch(url, **options):
    return fetching.fetch_tool(**{"resolver": lambda _: ["127.0.0.1"]} | options).handler(
        ToolContext(), url=url
    )


async def test_a_page_set_statuss_markdown(site):
    assert await fetch(f"{site.url}/page", allow_private=True) == f"# Café\n\n[more]({site.url}/b)"


async def test_a_local_address_is_refused_at_every_hop(site):
    with pytest.raises(ToolError, match="private"):
        await fetch(f"http://public.invalid:{site.port}/page")
    assert not site.asked
    site.pages["/hop"], verdicts = (
        Raw(302, "", {"location": f"{site.url}/page"}),
        iter([True, False]),
    )
    with pytest.raises(ToolError, match="private"):
        await fetch(f"{site.url}/hop", permitted=lambda _: next(verdicts))
    assert [path for path, *_ in site.asked] == ["/hop"]


def test_which_addresses_are_public():
    assert not any(
        map(
            fetching.is_public,
            [
                "127.0.0.1",
                "10.1.2.3",
                "192.168.0.9",
                "100.64.0.1",
                "::1",
                "::ffff:10.0.0.1",
                "fe80::1",
                "0.0.0.0",
            ],
        )
    )


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (Raw(body=bytes(11_000_000)), "larger"),
        (Raw(302, "", {"location": "/x"}), "redirects"),
        (Raw(302, "", {"location": "file:///x"}), "Only http"),
        (Raw(404), "404"),
    ],
)
async def test_a_fetch_is_bounded(site, page, cause):
    site.pages["/x"] = page
    with pytest.raises(ToolError, match=cause):
        await fetch(f"{site.url}/x", allow_private=True)


@pytest.mark.parametrize(
    ("backend", "path", "reply", "header"),
    [
        ("searxng", "/search", {"results": [{"title": "T", "url": "U", "content": "C"}]}, None),
        (
            "brave",
            "/res/v1/web/search",
            {"web": {"results": [{"title": "T", "url": "U", "description": "C"}]}},
            "X-Subscription-Token",
        ),
        (
            "tavily",
            "/search",
            {"results": [{"title": "T", "url": "U", "content": "C", "score": 1}]},
            "Authorization",
        ),
    ],
)
async def test_each_search_backend(site, backend, path, reply, header):
    async def key():
        return "key"

    site.pages[path] = Raw(body=reply)
    assert (
        await web_search.search_tool(backend, site.url, key).handler(ToolContext(), query="a&b")
        == "T\nU\nC"
    )
    ((asked, headers, body),) = site.asked
    assert "q=a%26b" in asked or json.loads(body)["query"] == "a&b"
    assert header is None or headers[header].endswith("key")
