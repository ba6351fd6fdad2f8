"""Reads the lists of what was compiled into a package."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

_NOT_SHIPPED_OF_QT = ("Test", "Platform")
"""Its modules for tests, and its files for CMake."""


@dataclass(frozen=True)
class Part:
    """A library, font or set of data that is known by the name of its licence."""

    name: str
    licence: str
    """An SPDX expression."""
    holder: str = ""
    """Its statement of copyright, or its authors."""


def in_cargo_bill(bill: str) -> Iterator[Part]:
    """The Rust crates in a wheel's CycloneDX file, less those that only the build needed."""
    yield Part("Rust's standard library", "MIT OR Apache-2.0", "The Rust Project Developers")
    for crate in json.loads(bill).get("components", []):
        if crate.get("scope") != "excluded":
            terms = [each.get("expression", "") for each in crate.get("licenses", [])]
            name = f"{crate['name']} {crate['version']}"
            yield Part(name, " AND ".join(terms), crate.get("author", ""))


def in_cargo_bundle(bundle: str) -> Iterator[Part]:
    """The Rust crates in the THIRDPARTY.yml of a package from conda-forge."""
    for entry in re.split(r"^- package_name: ", bundle, flags=re.MULTILINE)[1:]:
        licence = re.findall(r"^  license: (.*)", entry, re.MULTILINE)[0]
        holders = re.findall(r"Copyright (?:\([Cc]\) |© )?\d{4}[^\n\\\"]*", entry)
        yield Part(
            entry.split()[0], licence.replace("/", " OR "), "\n".join(dict.fromkeys(holders))
        )


def in_qt_bill(bill: str) -> Iterator[Part]:
    """What Qt's SPDX file says that it holds of others."""
    for facts in _spdx_entries(bill, "PackageName"):
        module, _, name = facts["PackageName"].partition("_Attribution_")
        if name and not module.startswith(_NOT_SHIPPED_OF_QT):
            yield Part(name, facts["PackageLicenseConcluded"], facts["PackageCopyrightText"])


def texts_in_qt_bill(bill: str) -> dict[str, str]:
    """The licences that only Qt has a name for."""
    return {each["LicenseID"]: each["ExtractedText"] for each in _spdx_entries(bill, "LicenseID")}


def _spdx_entries(bill: str, first_tag: str) -> Iterator[dict[str, str]]:
    for entry in re.split(rf"^(?={first_tag}: )", bill, flags=re.MULTILINE)[1:]:
        pairs = re.findall(r"^(\w+): (?:<text>(.*?)</text>|([^\n]*))", entry, re.M | re.S)
        yield {tag: long or short for tag, long, short in reversed(pairs)}
