"""What can be done with a file in a chat's folder, by its name."""

from tillerman_desktop.text.pictures import PictureKind

_IMAGES = "png jpg jpeg gif webp bmp tif tiff avif heic"
_OPENABLE = f"{_IMAGES} svg pdf docx xlsx pptx odt ods odp rtf epub csv tsv txt md html htm eml"
"""Kinds that their programs show and do not run. Any other is only shown in its folder."""


def suffix_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name else ""


def can_be_opened(path: str) -> bool:
    return suffix_of(path) in _OPENABLE.split()


def picture_kind(path: str) -> PictureKind | None:
    kinds: dict[str, PictureKind] = {"svg": "svg", "pdf": "pdf", "mmd": "mermaid"}
    return "image" if suffix_of(path) in _IMAGES.split() else kinds.get(suffix_of(path))
