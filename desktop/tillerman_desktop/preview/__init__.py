"""Files as they look, and the folder that holds them."""

from tillerman_desktop.preview.file_preview import FilePreview
from tillerman_desktop.preview.folder_browser import FolderBrowser

__all__ = ["FilePreview", "FolderBrowser"]
