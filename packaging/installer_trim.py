"""Removes from an installer's Python what the app never loads."""

import re
import shutil
import subprocess
from pathlib import Path

from pinned_uv import ROOT

_UNUSED_IN_PREFIX = (
    "conda-meta etc include libs share Library Scripts Tools compiler_compat *-conda-* *.pdb "
    "lib/cmake lib/pkgconfig lib/*.a DLLs/_test* DLLs/_tkinter* bin/python3.1 lib/python3.1"
)
_UNUSED_IN_STANDARD_LIBRARY = (
    "test idlelib tkinter turtledemo turtle.py lib2to3 config-3* *.orig lib-dynload/_test* "
    "lib-dynload/_tkinter* lib-dynload/_curses* lib-dynload/readline* lib-dynload/nis* "
    "lib-dynload/_crypt.*"
)
_UNUSED_IN_PACKAGES = (
    "bin .lock **/tests win32*/**/test win32*/**/[Dd]emos pythonwin adodbapi isapi *.chm "
    "cv2/opencv_videoio_ffmpeg* onnxruntime/datasets onnxruntime/capi/libonnxruntime.* "
    "onnxruntime/capi/onnxruntime.dll olefile/olefile2.py "
    "novasvg/bin fontTools/**/*.c "
    # onnxruntime's tools for converting models, and the two packages that only they import.
    "onnxruntime/backend onnxruntime/quantization onnxruntime/tools onnxruntime/transformers "
    "google protobuf-* flatbuffers flatbuffers-* "
    # The newer C++ runtime beside python.exe must serve all: a process loads only one by a name.
    "PySide6/msvcp* PySide6/vc*.dll PySide6/concrt* shiboken6/msvcp* shiboken6/vc*.dll "
    "shiboken6/concrt* PySide6/opengl32sw.dll"
)
_WITH_SYMBOLS = "xllamacpp typst kiwisolver fontTools pyclipper"
"""Packages whose builds for Linux hold megabytes that only a debugger reads."""
_QT_PLUGINS = re.compile(
    r"(iconengines|imageformats|platformthemes|platforminputcontexts|wayland-decoration-client"
    r"|wayland-shell-integration)/(?!(lib)?(qpdf|qtvirtualkeyboard))"
    r"|platforms/(lib)?q(windows|cocoa|xcb|wayland|offscreen)\."
)


def trim(prefix: Path, site: Path) -> None:
    remove_matches(prefix, _UNUSED_IN_PREFIX)
    remove_matches(site.parent, _UNUSED_IN_STANDARD_LIBRARY)
    remove_matches(site, _UNUSED_IN_PACKAGES)
    trim_qt(site / "PySide6", qt_modules())


def strip_symbols(prefix: Path, site: Path) -> None:
    """Remove what is there for a debugger from Linux's Python and a few of its libraries."""
    libraries = [file for name in _WITH_SYMBOLS.split() for file in site.glob(f"{name}/**/*.so")]
    python = (prefix / "bin" / "python").resolve()
    subprocess.run(["strip", "--strip-unneeded", python, *libraries], check=True)


def qt_modules() -> set[str]:
    """The Qt modules that our source imports."""
    sources = [file.read_text("utf-8") for file in (ROOT / "desktop").rglob("*.py")]
    return set(re.findall(r"PySide6(?:\.| import )(Qt\w+)", "\n".join(sources)))


def trim_qt(folder: Path, modules: set[str]) -> None:
    """Keep those modules, the plugins of a desktop, and each library that any of them names."""
    qt = folder / "Qt" if (folder / "Qt").is_dir() else folder
    needed = [file for file in folder.glob("Qt*") if _is_module(file, modules)]
    for plugin in qt.glob("plugins/*/*"):
        if _QT_PLUGINS.match(f"{plugin.parent.name}/{plugin.name}"):
            needed.append(plugin)
    unused = {*folder.glob("*.dll"), *folder.glob("lib*.*"), *folder.glob("Qt/lib/*")}
    for user in needed:  # The list grows as libraries are found.
        binary = user / "Versions/A" / user.stem if user.suffix == ".framework" else user
        data = binary.read_bytes()
        named = {library for library in unused if library.name.encode() in data}
        unused -= named
        needed += named
    kept = {*needed, *folder.glob("*.py"), folder / "support"}
    _remove_all_but(folder, kept)


def _is_module(file: Path, modules: set[str]) -> bool:
    return file.suffix in (".so", ".pyd") and file.name.partition(".")[0] in modules


def _remove_all_but(folder: Path, kept: set[Path]) -> None:
    for path in set(folder.iterdir()) - kept:
        if any(path in each.parents for each in kept):
            _remove_all_but(path, kept)
        else:
            remove(path)


def remove_matches(folder: Path, patterns: str) -> None:
    for pattern in patterns.split():
        for path in list(folder.glob(pattern)):
            remove(path)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
