# PyInstaller's recipe. bundle.py runs it.
import sys
from pathlib import Path

from PyInstaller.utils import hooks

root = Path(SPECPATH).parent
build = root / "build"
# Much is imported by name, late, where the analysis cannot see it.
whole = ["tillerman", "tillerman_desktop", "xllamacpp", "ijson", "keyring.backends", "mcp.client"]
whole += ["genai_prices", "ziamath", "ziafont", "chardet", "anydoc", "pypdfium2", "pi_heif", "typst", "mmdr"]
whole += ["ddgs", "trafilatura"]
with_data = ["trafilatura", "tillerman_resources", "ziamath", "ziafont", "latex2mathml", "docx", "pptx", "chardet", "rapidocr"]
with_metadata = ["PySide6-Essentials", "xllamacpp", "mcp", "keyring", "genai-prices", "httpx2"]
importable = "tillerman/tools/commands/importable"  # The system's Python imports its source.

analysis = Analysis(
    [str(root / "desktop" / "tillerman_desktop" / "__main__.py")],
    pathex=[str(root / each) for each in ("pipeline", "desktop", "resources")],
    hiddenimports=[name for each in whole for name in hooks.collect_submodules(each)],
    binaries=hooks.collect_dynamic_libs("xllamacpp"),
    datas=[
        *(file for each in with_data for file in hooks.collect_data_files(each)),
        *(file for each in with_metadata for file in hooks.copy_metadata(each)),
        (str(root / "pipeline" / importable / "tillerman_files.py"), importable),
        (str(build / "THIRD-PARTY-NOTICES.txt"), "."),
    ],
    module_collection_mode={"pptx": "pyz+py"},  # It finds its templates by way of its folders.
    excludes=["tkinter", "pytest", "hypothesis", "mypy", "setuptools", "pandas", "matplotlib"],
)
archive = PYZ(analysis.pure)


def program(name, console):
    icon = str(build / "icon.ico") if sys.platform == "win32" else None
    return EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


programs = [program("tillerman", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("Tillerman Window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="tillerman")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Tillerman.app",
        icon=str(build / "icon.icns"),
        bundle_identifier="app.tillerman.Tillerman",
    )
