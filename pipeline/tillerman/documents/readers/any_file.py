"""Reading a file of any kind as text, by the reader of that kind."""

from dataclasses import dataclass, replace

from tillerman.core.errors import ConfigError
from tillerman.documents.readers import iwork
from tillerman.documents.readers.kinds import kind_of
from tillerman.documents.readers.reading import DAMAGED, TOO_LARGE, Reading, Unreadable
from tillerman.system.decoding import plain_text

DEEPEST = 3


@dataclass(frozen=True, slots=True)
class Options:
    charset: str = ""
    """The encoding that a server or a mail has declared."""
    base: str = ""
    """The address of a page that was fetched."""
    main_text: bool = False
    ocr: bool = True
    depth: int = 0
    revisions: bool = False
    """True to show a document's tracked changes in place, rather than as accepted."""
    formulas: bool = False
    """True to show a workbook's formulas beside their values."""


def read(data: bytes, name: str, options: Options) -> Reading:
    """Raises `Unreadable`, or `ConfigError` with a whole sentence."""
    try:
        return _read(data, name, options)
    except (Unreadable, ConfigError):
        raise
    except (MemoryError, RecursionError) as error:
        raise Unreadable(TOO_LARGE) from error
    except Exception as error:  # The parsers raise all sorts for a broken file.
        raise Unreadable(DAMAGED) from error


def _read(data: bytes, name: str, options: Options) -> Reading:
    """Each reader is imported only when it is needed, since most of their libraries are slow."""
    kind = "html" if options.base else kind_of(data, name)

    def read_part(data: bytes, name: str, charset: str) -> Reading:
        if options.depth == DEEPEST:
            raise Unreadable("is inside too many other files")
        return read(data, name, replace(options, charset=charset, depth=options.depth + 1))

    match kind:
        case "image":
            from tillerman.documents.readers.ocr import read_picture

            return read_picture(data, name, options.ocr)
        case "pdf":
            from tillerman.documents.readers.pdf import read_pdf

            return read_pdf(data, options.ocr)
        case "package" if iwork.refusal(name):
            raise Unreadable(iwork.refusal(name))
        case "old office" if is_outlook(data):
            from tillerman.documents.readers.outlook import read_outlook

            return read_outlook(data, read_part)
        case "package" | "old office" | "rtf":
            from tillerman.documents.readers.office import read_office

            return read_office(data, name, read_part, options.revisions, options.formulas)
        case "html":
            from tillerman.documents.readers.page import read_page

            return read_page(data, name, options.charset, options.base, options.main_text)
        case "notebook":
            from tillerman.documents.readers.notebook import read_notebook

            return read_notebook(plain_text(data, name))
        case "mail":
            from tillerman.documents.readers.mail import read_mail

            return read_mail(data, read_part)
    return Reading(plain_text(data, name, options.charset))


def is_outlook(data: bytes) -> bool:
    """True for a message of Outlook's, which is in the same container as old Office files."""
    if "__properties_version1.0".encode("utf-16-le") not in data:
        return False
    from tillerman.documents.readers import outlook

    return outlook.is_outlook(data)
