"""What an installer holds: a Python, our packages and theirs, bytecode, and the notices.

All but our own packages is kept in build/, and made again only when the pins or recipes change.
"""

import hashlib
import os
import shutil
import subprocess
import tomllib
from importlib import metadata
from pathlib import Path

import installer_trim
import notices
import pinned_uv
import private_python
import windows_python
from notice_sources import CondaPackage
from pinned_uv import PINS, ROOT
from private_python import SERIES

HERE = ROOT / "packaging"
BUILD = ROOT / "build" / "installer"
LOGO = ROOT / "resources" / "tillerman_resources" / "tillerman.svg"
EXTRAS = {
    "windows": ("data", "ocr"),
    "linux": ("data", "ocr"),
    "mac": (
        "data",
    ),  # OCR needs OpenCV, whose build for the Mac holds x264 and more under the GPL.
}
PYTHON = f"python={private_python.VERSION}"
UNIX_SITE = f"lib/python{SERIES}/site-packages"
UNIX_PLATFORMS = {
    "linux": ("linux-64", "x86_64-manylinux_2_34", "/opt/tillerman"),
    "mac": ("osx-arm64", "aarch64-apple-darwin", "/Applications/Tillerman.app/Contents/Resources"),
}
"""Each system's name for conda, its name for uv, and where its Python will be installed."""
_FOR_DRAWING = ("resvg-py", "pillow")
UNUSED_CONDA_PACKAGES = {
    *("pip", "setuptools", "wheel", "packaging", "tk", "readline", "ncurses", "tzdata", "zstd"),
    *("ld_impl_linux-64", "libnsl", "libxcrypt", "vc", "_openmp_mutex"),
    *("libgcc", "libgomp", "libstdcxx"),  # Linux's own are used, as its graphics drivers need.
}


def version() -> str:
    return str(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"])


def fill(prefix: Path, system: str) -> None:
    """Bring the folder up to date for `windows`, `linux` or `mac`."""
    site = prefix / (windows_python.SITE if system == "windows" else UNIX_SITE)
    stamp = BUILD / f"{system}.ready"
    if not (site.exists() and stamp.exists() and stamp.read_text("ascii") == _digest()):
        print("Fetching Python and the packages. This happens once.", flush=True)
        stamp.unlink(missing_ok=True)
        _make_base(prefix, site, system)
        stamp.write_text(_digest(), "ascii")
    installer_trim.remove_matches(site, "tillerman*")
    _install("--target", site, "--no-deps", "--reinstall", ROOT)
    installer_trim.remove_matches(site, "bin .lock tillerman-*/direct_url.json tillerman-*/uv_*")
    _compile(prefix, *site.glob("tillerman*"))
    shutil.copy(ROOT / "LICENSE", prefix / "LICENSE.txt")


def draw_logo(size: int) -> bytes:
    """The logo as a PNG."""
    code = (
        "import resvg_py, sys; sys.stdout.buffer.write(bytes("
        f"resvg_py.svg_to_bytes(svg_path=sys.argv[1], width={size}, height={size})))"
    )
    return subprocess.check_output([_build_python(), "-I", "-c", code, LOGO])


def draw_panel() -> bytes:
    """The logo on white as a BMP, in the size of the panel beside NSIS's first page."""
    code = (
        "import io, sys, PIL.Image; logo = PIL.Image.open(io.BytesIO(sys.stdin.buffer.read())); "
        "panel = PIL.Image.new('RGB', (164, 314), 'white'); panel.paste(logo, (30, 24), logo); "
        "panel.save(sys.stdout.buffer, 'BMP')"
    )
    return subprocess.check_output([_build_python(), "-I", "-c", code], input=draw_logo(104))


def size_in_kb(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*")) // 1024


def _digest() -> str:
    recipes = ["installer_payload", "installer_trim", "*notice*", "*_python"]
    files = [file for name in recipes for file in sorted(HERE.glob(f"{name}.py"))]
    files += [PINS, ROOT / "pyproject.toml", notices.ADDITIONS]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    digest.update(" ".join(sorted(installer_trim.qt_modules())).encode())
    return digest.hexdigest()


def _make_base(prefix: Path, site: Path, system: str) -> None:
    os.environ.update(pinned_uv.uv_variables(pinned_uv.pip_settings()))
    uv = [str(pinned_uv.uv_program())]
    prefix.parent.mkdir(parents=True, exist_ok=True)
    if system == "windows":
        windows_python.fill(prefix, EXTRAS[system], uv)
        installer_trim.remove_matches(prefix, "DLLs/tcl*.dll DLLs/tk*.dll DLLs/zlib1.dll")
        conda_packages = _remove_unused_conda_packages(prefix)
    else:
        conda, platform, place = UNIX_PLATFORMS[system]
        shutil.rmtree(prefix, ignore_errors=True)
        private_python.conda_install(prefix, conda, "--relocate-prefix", place, "--no-pyc", PYTHON)
        conda_packages = _remove_unused_conda_packages(prefix)
        _trim_unix(prefix)
        os.environ["MACOSX_DEPLOYMENT_TARGET"] = "14.0"
        private_python.install_packages(site, platform, EXTRAS[system], uv)
    installer_trim.trim(prefix, site)
    if system == "linux":
        installer_trim.strip_symbols(prefix, site)
    _write_notices(prefix, site, system, conda_packages)
    installer_trim.remove_matches(prefix, "**/__pycache__")
    _compile(prefix, site.parent)


def _write_notices(prefix: Path, site: Path, system: str, conda: list[CondaPackage]) -> None:
    gathered = notices.Notices(BUILD / "licences")
    if system == "windows":
        gathered.add_windows_programs()
    for package in conda:
        gathered.add_conda_package(package)
    wheels = metadata.distributions(path=[str(site)])
    for wheel in sorted(wheels, key=lambda each: each.name.lower()):
        gathered.add_python_package(wheel)
    (prefix / notices.FILE).write_text(gathered.text(), "utf-8")


def _remove_unused_conda_packages(prefix: Path) -> list[CondaPackage]:
    """Returns the others."""
    kept = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = CondaPackage.read(record)
        if package.name not in UNUSED_CONDA_PACKAGES:
            kept.append(package)
        else:
            for name in package.files:
                installer_trim.remove(prefix / name)
    return kept


def _trim_unix(prefix: Path) -> None:
    """Leave no program but Python, since bin/ comes first on the PATH of the model's commands."""
    for program in list(prefix.glob("bin/*")):
        if program.name not in ("python", "python3", f"python{SERIES}"):
            program.unlink()
    installer_trim.remove_matches(prefix, f"{UNIX_SITE}/* lib/libpython*")  # It is linked in.
    for folder, _, _ in os.walk(prefix, topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)


def _compile(prefix: Path, *folders: Path) -> None:
    """Write bytecode that stays valid whatever dates an installer gives the files."""
    command = [_build_python(), "-I", "-W", "ignore", "-m", "compileall", "-q", "-j", "0"]
    command += ["--invalidation-mode", "unchecked-hash", "-s", prefix]
    subprocess.run([*command, *folders], check=True)


def _build_python() -> str | Path:
    """A Python of the shipped version that runs here, since bytecode differs between versions."""
    folder = BUILD / f"python-{private_python.VERSION}"
    python = folder / "bin" / "python"
    if not any(folder.glob(f"{UNIX_SITE}/PIL")):
        shutil.rmtree(folder, ignore_errors=True)
        private_python.conda_install(folder, "", PYTHON)
        _run_uv("install", "--python", python, "--constraints", PINS.as_uri(), *_FOR_DRAWING)
    return python


def _install(*arguments: str | Path) -> None:
    _run_uv("install", "--python", _build_python(), "--link-mode", "copy", *arguments)


def _run_uv(*arguments: str | Path) -> None:
    pinned_uv.run_uv(*arguments, "--quiet").check_returncode()
