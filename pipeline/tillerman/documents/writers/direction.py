"""Which blocks of a document are laid out from right to left."""

from tillerman.documents.right_to_left import is_right_to_left
from tillerman.documents.writers.content import Block, plain


def text_of(block: Block) -> str:
    return " ".join([plain(block.runs), *map(text_of, block.children)])


def runs_leftward(block: Block, around: bool = False) -> bool:
    """True for a block in Arabic or Hebrew, say. One without letters is as what is `around` it."""
    if block.kind == "code":
        return False
    text = text_of(block)
    if not any(map(str.isalpha, text)):
        return around
    return is_right_to_left(text)
