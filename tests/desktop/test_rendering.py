import itertools

import pytest
from hypothesis import given, strategies as st
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from tests.support.samples import PNG, RICH, put
from tests.support.script import Say
from tests.support.waiting import until
from tests.support.web import Web
from tillerman_desktop.text.fragments import CHARACTERS, Splitter, split
from tillerman_desktop.ui.theme import table

LEFT = Qt.MouseButton.LeftButton
BITS = [
    "```",
    "```py\n",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "  ",
    "| a | b |\n",
    "|---|---|\n",
    "$$",
    "> ",
    "word ",
    "x" * 900,
    "line\n" * 20,
    "\r\n",
    "~~~\n",
    "- item\n" * 20,
]


@given(st.lists(st.sampled_from(BITS), max_size=40).map("".join), st.randoms(use_true_random=False))
def test_a_streamed_text_is_cut_exactly_as_the_whole(text, random):
    splitter, at = Splitter(), 0
    while at < len(text):
        splitter.feed(text[at : (at := at + random.choice([1, 3, 40, 700]))])
        splitter.fragments()
    assert splitter.fragments() == split(text)
    assert "".join(each.source for each in split(text)) == text
    assert all(len(each.source) <= 3 * CHARACTERS for each in split(text))


async def settled(ui):
    await until(lambda: ui.passages and not any(view.is_provisional for view in ui.passages), 30)
    return [view.text.toHtml() for view in ui.passages]


async def test_a_streamed_reply_ends_as_the_stored_one_is_shown(ui, server):
    ui.window.resize(1120, 980)
    server.script(Say(RICH, chunk=3, pace=0.002))
    await ui.ask("Show me")
    streamed = await settled(ui)
    text = ui.text
    assert "from $5 to $9" in text and "重要：请注意" in text and "**" not in text
    assert text.count("\ufffc") == 2 and "[x]" not in text
    assert "line-through" in "".join(streamed) and "<table" in "".join(streamed)
    assert (
        ui.passages[-1].text.document().firstBlock().textDirection()
        == Qt.LayoutDirection.RightToLeft
    )
    await ui.shot("rich")
    await ui.restart()
    assert await settled(ui) == streamed


async def test_code_is_coloured_copied_and_scrolled(ui, server):
    code = "\n".join(f"value_{n} = '{'wide ' * 30}'" for n in range(80))
    server.script(
        Say(
            f"1. Step\n\n   ```python\n   {code.replace(chr(10), chr(10) + '   ')}\n   ```",
            chunk=500,
        )
    )
    await ui.ask("Code")
    assert table("colours")["string"][0] in "".join(await settled(ui))
    bar = await ui.find("Scroll the code sideways")
    QTest.keyClick(bar, Qt.Key.Key_End)
    assert {view.text.x() for view in ui.passages} == {-bar.maximum()} != {0}
    ui.transcript.go_to(0)
    await ui.click("Copy the code")
    assert QApplication.clipboard().text() == code


async def test_a_long_list_keeps_its_numbers_across_fragments(ui, server):
    server.script(Say("".join(f"1. item {n}\n" for n in range(1, 121)), chunk=500))
    await ui.ask("List")
    block = ui.passages[-1].text.document().lastBlock()
    assert (block.textList().itemText(block), block.text()) == ("120.", "item 120")


async def test_a_selection_spans_messages_copies_the_source_and_survives_streaming(ui, server):
    server.script(
        "One **bold** word.\n\nSecond *part*.",
        live := Say("Third `code` here, and more and more.", hold_at=4),
    )
    await ui.ask("First")
    await ui.send("Next")
    await ui.sees("Third code here")
    port = ui.transcript.viewport()
    QTest.mousePress(port, LEFT, pos=ui.point("bold"))
    QTest.mouseMove(port, ui.point("code", after=True))
    QTest.mouseRelease(port, LEFT, pos=ui.point("code", after=True))
    await ui.shot("selection")
    live.release.set()
    await ui.idle()
    ui.transcript.setFocus()
    await ui.press("Ctrl+C")
    assert (
        QApplication.clipboard().text()
        == "**bold** word.\n\nSecond *part*.\n\nNext\n\nThird `code`"
    )


async def test_the_view_follows_a_stream_only_at_the_bottom(ui, server):
    server.script(
        live := Say("".join(f"Paragraph {n}.\n\n" for n in range(200)), chunk=100, hold_at=15)
    )
    await ui.send("Go")
    await ui.sees("Paragraph 90.")
    ui.transcript.setFocus()
    await ui.press("PgUp")
    place = ui.transcript.top, ui.transcript.offset
    live.release.set()
    await ui.idle()
    assert (ui.transcript.top, ui.transcript.offset) == place
    await ui.click("Go to the latest")
    await ui.sees("Paragraph 199.")


async def test_markup_stays_text_everywhere_and_loads_nothing(ui, server, workspace):
    (workspace / "p.png").write_bytes(PNG)
    with Web() as web:
        html = f"<img src='{workspace}/p.png'><b>x</b>"
        text = f"{html} ![a]({web.url}/a.png) ![b]({workspace}/p.png) "
        text += "[c](file:///etc/hosts) [d](javascript:x) [e](ftp://a.b)"
        server.script(Say(reasoning=html, calls=[("calculator", {"expression": html})]), text)
        await ui.ask(html)
        await ui.click("Thought*")
        await ui.fill("Search all chats", "img")
        await until(lambda: ui.window.sidebar.list.entries[0].message)
        assert ui.text.count(html) == 4 and "\ufffc" not in ui.text and not web.asked
        assert [
            link for view in ui.passages for link in view.links() if "127.0.0.1" not in link
        ] == []
        assert {label.textFormat() for label in ui.window.findChildren(QLabel)} == {
            Qt.TextFormat.PlainText
        }
        assert not any("<img" in widget.toolTip() for widget in ui.window.findChildren(QWidget))
        chats = ui.window.sidebar.list.model()
        assert "<img" not in chats.index(0).data(Qt.ItemDataRole.ToolTipRole)


async def test_a_link_shows_its_target_before_it_opens(ui, server, monkeypatch):
    opened = []
    monkeypatch.setattr("PySide6.QtGui.QDesktopServices.openUrl", opened.append)
    server.script("See [your bank](https://bank.example@other.example/x).")
    await ui.ask("Where?")
    QTest.mouseClick(ui.transcript.viewport(), LEFT, pos=ui.point("your bank") + QPoint(12, 0))
    assert not opened
    await ui.menu("Open https://other.example/x")
    assert [each.toString() for each in opened] == ["https://other.example/x"]


async def test_a_long_chat_opens_at_its_end_and_keeps_the_place(ui):
    await put(ui.host.store, "long", [f"Message {n}." for n in range(600)])
    await ui.wiring.show("long")
    await ui.sees("Message 599.")
    assert len(ui.chat.history.conversation.messages) < 200
    ui.transcript.setFocus()
    await ui.press("Home")
    await ui.sees("Message 0.")
    await ui.press("PgDown")
    shown = [view.text.toPlainText() for view in ui.passages]
    assert len(ui.transcript.findChildren(QWidget)) < 600
    await ui.restart()
    assert [view.text.toPlainText() for view in ui.passages] == shown


@pytest.mark.parametrize("theme", [0, 1])
def test_text_has_enough_contrast(theme):
    def light(token):
        parts = QColor(table("colours")[token][theme]).getRgbF()[:3]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
        return (
            sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))
            + 0.05
        )

    grounds = ["page", "side", "raised", "sunken", "bubble", "hover", "soft", "danger_soft"]
    pairs = [
        *itertools.product(["text", "muted", "accent", "danger"], grounds),
        ("on_accent", "accent"),
        ("text", "found"),
        ("text", "selection"),
    ]
    for ink, ground in [
        *pairs,
        *itertools.product(["keyword", "string", "number", "name", "good"], ["sunken"]),
    ]:
        assert max(light(ink), light(ground)) / min(light(ink), light(ground)) >= 4.5, (ink, ground)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("| a | b |\n|---|---|\n| 1 | 2 |\n- Use `ls | wc` here", "Use ls | wc here"),
        ("a | b\n--- | ---\n- | x\nlast | row", "last"),
        ("| a | b |\n|---|---|\n| `p || q` tail | 2 |", "p || q tail"),
        ("1. Run:\n   ```sh\n   ls\n2. Then **bold**\n\nDone.", "Then bold"),
        ("> ```\n" + "".join(f"> __x{n}__\n" for n in range(40)) + "> ```", "__x39__"),
        ("Use $HOME/$USER and PATH=$PATH:${X}", "$HOME/$USER and PATH=$PATH:${X}"),
        ("".join(f"{'  ' * n}- level {n}\n" for n in range(14)) + "\nAfter", "level 13\nAfter"),
    ],
    ids=range(7),
)
async def test_awkward_markdown_loses_no_text(ui, server, source, shown):
    server.script(Say(source, chunk=50))
    await ui.ask("Go")
    await settled(ui)
    assert shown in ui.text


async def test_a_wide_table_scrolls_and_breaks_no_number(ui, server):
    server.script(
        Say("|" + " Month |" * 14 + "\n|" + "---|" * 14 + "\n|" + " 12,345.67 |" * 14, chunk=50)
    )
    await ui.ask("Go")
    await ui.find("Scroll the code sideways")
    await ui.shot("wide-table")
    assert {
        found.block().layout().lineCount() for found in ui.passages[-1].occurrences("12,345.67")
    } == {1}


async def test_escapes_disturb_neither_copying_nor_finding(ui, server):
    server.script(r"Use my\_var &amp; then **banana** split, [here](https://example.org/hidden).")
    await ui.ask("Go")
    QTest.mouseDClick(ui.transcript.viewport(), LEFT, pos=ui.point("hen"))
    assert ui.transcript.selected_text() == "then"
    await ui.press("Ctrl+F")
    for words, count in (("my_var", "1 of 1"), ("hidden", "0 of 0"), ("banana split", "1 of 1")):
        await ui.fill("Find in this chat", words)
        await ui.sees(count)
