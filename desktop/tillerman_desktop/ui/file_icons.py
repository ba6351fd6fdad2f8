"""The icon of each kind of file, told by the file's name. Kinds differ in shape and in colour."""

from typing import NamedTuple

from PySide6.QtGui import QIcon

from tillerman_desktop.ui import theme


class FileIcon(NamedTuple):
    """The arguments of `theme.icon` and of `Button.set_icon`."""

    name: str
    token: str


FOLDER = FileIcon("kind_folder", "accent")
PICTURE = FileIcon("kind_picture", "keyword")
_OTHER = FileIcon("kind_other", "muted")
_SUFFIXES = {
    FileIcon("kind_document", "name"): "docx docm dotx doc odt rtf pages epub",
    FileIcon("kind_workbook", "good"): "xlsx xlsm xlsb xltx xls ods csv tsv numbers",
    FileIcon("kind_deck", "number"): "pptx pptm ppsx potx ppt odp",
    FileIcon("kind_pdf", "danger"): "pdf",
    PICTURE: "png jpg jpeg gif webp bmp tif tiff avif heic svg mmd",
    FileIcon("kind_text", "muted"): "txt md markdown log",
    FileIcon("kind_mail", "name"): "eml msg mbox",
    FileIcon("kind_archive", "number"): "zip 7z rar tar gz tgz bz2 xz",
    FileIcon("kind_web", "accent"): "html htm xhtml mht mhtml url",
    FileIcon("kind_sound", "keyword"): "mp3 m4a wav flac ogg aac",
    FileIcon("kind_video", "keyword"): "mp4 mov m4v avi mkv webm",
    FileIcon("kind_code", "muted"): "py js ts css json xml yaml yml toml sql sh bat ps1 ipynb",
}
_BY_SUFFIX = {suffix: icon for icon, listed in _SUFFIXES.items() for suffix in listed.split()}


def icon_of(path: str) -> FileIcon:
    """A path that ends in a slash is a folder's."""
    if path.endswith("/"):
        return FOLDER
    _, dot, suffix = path.rpartition(".")
    if not dot:
        return _OTHER
    return _BY_SUFFIX.get(suffix.lower(), _OTHER)


def file_icon(path: str) -> QIcon:
    return theme.icon(*icon_of(path))
