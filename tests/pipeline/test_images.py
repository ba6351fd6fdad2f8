"""Images of any size and kind reach a model, from wherever they come."""

import io
import random

import PIL.Image
import pytest

from tests.support.samples import picture
from tests.support.script import call
from tests.support.vendor_rules import pictures
from tillerman import ConfigError, Image, Pipeline, Text, ToolOutput, builtin_tools
from tillerman.documents import loading


def photo(size=(4000, 3000), **options):
    noise = PIL.Image.frombytes("L", size, random.Random(1).randbytes(size[0] * size[1]))
    noise.convert("RGB").save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def opened(image):
    return PIL.Image.open(io.BytesIO(image.data))


def test_a_phones_photo_is_scaled_and_turned_upright():
    (exif := PIL.Image.Exif())[0x112] = 6
    data = photo(exif=exif)
    assert len(data) > 6_000_000
    image = loading.parse(data, "IMG_1.JPG")
    width, height = opened(image).size
    assert height / width == pytest.approx(4 / 3, 0.01) and 2000 < height < 2400
    assert (image.media_type, image.name) == ("image/jpeg", "IMG_1.JPG")
    assert len(image.data) < 3_750_000 and not opened(image).getexif()


@pytest.mark.parametrize(
    ("form", "mode"),
    [
        ("GIF", "P"),
        ("WEBP", "RGBA"),
        ("BMP", "RGB"),
        ("TIFF", "I;16"),
        ("JPEG", "CMYK"),
        ("AVIF", "RGB"),
    ],
)
def test_other_kinds_are_converted(form, mode):
    grey = PIL.Image.new("RGB", (30, 20), (128,) * 3)
    made = PIL.Image.new(mode, grey.size, 32_768) if mode == "I;16" else grey.convert(mode)
    made.save(file := io.BytesIO(), form)
    result = opened(loading.parse(file.getvalue(), "x"))
    assert result.format in ("PNG", "JPEG") and result.size == (30, 20)
    assert result.convert("L").resize((1, 1)).getpixel((0, 0)) == pytest.approx(128, abs=6)


def test_a_plain_image_stays_as_it_is_and_a_damaged_one_is_named():
    data = picture(1920, 1080)
    assert loading.parse(data, "a.png").data == data
    with pytest.raises(ConfigError, match=r"a\.png is damaged"):
        loading.parse(data[: len(data) // 2], "a.png")
    assert loading.parse(b"BMW owners' club", "a.txt").text == "BMW owners' club"


async def test_a_long_screenshot_arrives_from_anywhere(server, pipeline, workspace):
    def capture():
        return ToolOutput("Done.", (tall,))

    tall = Image("image/jpeg", picture(1200, 9000))
    (workspace / "page.png").write_bytes(tall.data)
    server.script(call("read_file", path="page.png"), call("capture"))
    agent = pipeline(builtin_tools()["read_file"], capture, kind="anthropic")
    assert (await agent.run([tall, Text("Read it")], workspace=workspace)).text == "Fine."
    assert [each.size for _, each in pictures(server.requests[-1].body)] == [(748, 5612)] * 3


@pytest.mark.parametrize(
    ("kind", "count", "sent"), [("anthropic", 21, 21), ("anthropic", 102, 100), ("groq", 7, 5)]
)
async def test_limits_that_count_the_whole_history_hold(server, hosted, kind, count, sent):
    agent = Pipeline(hosted(kind))
    await agent.run([Image("image/png", picture(2500, 100))] * (count - 1))
    events = [event async for event in agent.start([Image("image/jpeg", photo((2000, 2000)))])]
    assert (events[-1].text, server.requests[-1].images) == ("Fine.", sent)
    assert any(f"latest {sent} images" in e.text for e in events if e.type == "notice") == (
        sent < count
    )


async def test_many_photos_shrink_together(server, hosted):
    assert 8 * len(data := photo((1800, 1800), quality=90)) > 20_000_000
    assert (await Pipeline(hosted("gemini")).run([Image("image/jpeg", data)] * 8)).text == "Fine."
    assert server.requests[0].images == 8


async def test_a_model_that_cannot_see_is_sent_no_image_and_the_user_is_told(server, hosted):
    agent = Pipeline(hosted("deepseek", "deepseek-v4-pro"))
    events = [event async for event in agent.start([Image("image/png", picture(9, 9)), Text("?")])]
    assert ["cannot see images" in e.text for e in events if e.type == "notice"] == [True]
    assert events[-1].text == "Fine." and "cannot see" in server.requests[0].last
