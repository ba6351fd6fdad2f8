"""Fetches the texts of licences that a wheel names and does not hold."""

import json
import os
import re
import shutil
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import private_python
from pinned_uv import OFFLINE, PINS, run_pip

DATABASE = "licensedcode-data"
"""ScanCode's LicenseDB, which has the text of every licence that SPDX has a name for."""


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    licence: str
    folder: Path
    """Where micromamba's cache has it unpacked."""
    files: list[str]

    @classmethod
    def read(cls, record: Path) -> "CondaPackage":
        """The package that a file of conda-meta/ describes."""
        facts = json.loads(record.read_text("utf-8"))
        folder = Path(facts["extracted_package_dir"])
        return cls(facts["name"], facts["version"], facts["license"], folder, facts["files"])


def conda_package(spec: str, downloads: Path) -> CondaPackage:
    """conda-forge's build for Linux of a library, such as `icu=73`."""
    prefix = downloads / re.sub(r"[^\w.-]+", "-", spec)
    for record in prefix.glob("conda-meta/*.json"):
        package = CondaPackage.read(record)
        if package.folder.is_dir():
            return package
    shutil.rmtree(prefix, ignore_errors=True)
    os.environ.setdefault("CONDA_OVERRIDE_GLIBC", "2.34")  # For a Mac, which has none.
    # Each has a folder of its own, as even without their dependencies they may conflict.
    private_python.conda_install(prefix, "linux-64", "--no-deps", spec)
    return CondaPackage.read(next(prefix.glob("conda-meta/*.json")))


def standard_texts(downloads: Path) -> dict[str, str]:
    """The text of each licence and exception, by its SPDX name."""
    version = re.findall(rf"^{DATABASE}==(\S+)", PINS.read_text("utf-8"), re.MULTILINE)[0]
    wheel = downloads / f"{DATABASE.replace('-', '_')}-{version}-py3-none-any.whl"
    if not wheel.exists():
        options = ["--no-deps", "--only-binary", ":all:", "--dest", str(downloads)]
        done = run_pip("download", *options, f"{DATABASE}=={version}")
        if done.returncode:
            sys.exit(f"{done.stderr}\n{OFFLINE}")
    texts = {}
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if name.startswith("licensedcode/data/licenses/"):
                facts, _, text = archive.read(name).decode().partition("\n---\n")
                key = re.search(r"^spdx_license_key: (\S+)", facts, re.MULTILINE)
                if key and text.strip():
                    texts[key[1]] = text.strip("\n")
    return texts
