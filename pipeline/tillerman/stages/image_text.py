"""Giving a model that cannot see images, or refuses them, the text that OCR reads in them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tillerman.core.messages import Image, Message, Part, Text, ToolResult, images_of
from tillerman.documents import loading
from tillerman.stages.turn import Turn
from tillerman.system.threads import in_thread

MOST_READ = 20
"""How many of a chat's latest images are read, since each takes seconds."""


async def read_images(turn: Turn, messages: Iterable[Message]) -> None:
    """Add the text of these messages' images to `turn.image_texts`."""
    for image in [image for message in messages for image in images_of(message)][-MOST_READ:]:
        if image.data not in turn.image_texts:
            turn.image_texts[image.data] = await in_thread(loading.text_of, image, turn.token)


def with_texts(message: Message, texts: Mapping[bytes, str]) -> Message:
    """The message with each image that has a text replaced by it."""

    def text_of(image: Image) -> str:
        return f"(You cannot see {image.name or 'this image'}.)\n{texts[image.data]}\n"

    def replaced(part: Part) -> Part:
        if isinstance(part, Image) and texts.get(part.data):
            return Text(text_of(part))
        if isinstance(part, ToolResult):
            read = [image for image in part.images if texts.get(image.data)]
            if read:
                others = tuple(image for image in part.images if image not in read)
                content = "\n".join([part.content, *map(text_of, read)])
                return replace(part, content=content, images=others)
        return part

    if not any(texts.get(image.data) for image in images_of(message)):
        return message
    return replace(message, parts=tuple(map(replaced, message.parts)))
