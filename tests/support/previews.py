"""What a preview in the window shows."""

import pypdfium2

from tests.support.waiting import until
from tillerman.documents import viewing


async def previewed(ui, name):
    """The view of that file, once it has been read."""
    return (await until(lambda: ui.all(f"Preview of {name}"), 90))[0]


async def drawn(view, at=0):
    await until(lambda: at in view.drawn, 60)
    image = view.drawn[at][1]
    assert not image.isNull()
    return image


def cells(view):
    """The filled cells of each of a grid's first rows."""
    model = view.model()
    rows = range(min(model.rowCount(), 30))
    texts = ([model.index(y, x).data() for x in range(model.columnCount())] for y in rows)
    return [list(filter(None, row)) for row in texts]


def marked_words(view, path):
    """The words that lie under the marks on a view's pages."""
    document = pypdfium2.PdfDocument(
        viewing.laid_out(path.read_bytes(), path.name, revisions=True).pdf
    )
    lines = []
    for number, left, top, right, bottom in view.pages.marks:
        page = document[number - 1]
        width, height = page.get_size()
        middle = (1 - (top + bottom) / 2) * height
        box = left * width + 1, middle - 1, right * width - 1, middle + 1
        lines.append(page.get_textpage().get_text_bounded(*box))
    document.close()
    return " ".join(" ".join(lines).split())
