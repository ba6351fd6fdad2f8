"""The installers' notices of licences. What they would download is laid out beforehand."""

import json
import tomllib
import zipfile
from importlib import metadata

import notices
import pytest
from environment import name_of
from font_notices import fonts_in
from notice_sources import CondaPackage
from pinned_uv import PINS

from tests.support.folders import fill

KNOWN = ["MIT", "Apache-2.0", "LLVM-exception", "LGPL-3.0-only", "GPL-3.0-only", "OFL-1.1", "Zlib"]
QT_BILL = """PackageName: Gui_Attribution_knots
PackageLicenseConcluded: LicenseRef-Knots
PackageCopyrightText: <text>Copyright Ada
Copyright Bo</text>

PackageName: Test_Attribution_probe
PackageLicenseConcluded: Odd
PackageCopyrightText: <text>Copyright Cy</text>

LicenseID: LicenseRef-Knots
ExtractedText: <text>Tie it well.</text>
"""
CRATES = """third_party_libraries:
- package_name: twine
  license: MIT/Zlib
  licenses:
  - text: |
      Copyright (c) 2020 Di
"""


def pins():
    return dict(line.split("==", 1) for line in PINS.read_text("utf-8").splitlines())


@pytest.fixture
def gathered(tmp_path, monkeypatch):
    monkeypatch.setattr(notices, "ADDITIONS", tmp_path / "additions.toml")
    additions = '[ship]\nborrowed = ["qt={series}"]\nparts = [["x264", "Zlib", "Eve"]]'
    fill(tmp_path, {"additions.toml": additions})
    wheel = tmp_path / f"licensedcode_data-{pins()['licensedcode-data']}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name in KNOWN:
            entry = f"---\nspdx_license_key: {name}\n---\n\nThe terms of {name}."
            archive.writestr(f"licensedcode/data/licenses/{name}.LICENSE", entry)
    return notices.Notices(tmp_path)


@pytest.fixture
def notices_with(tmp_path, gathered):
    """Install a package, and return the notices of all that have been installed."""

    def add(facts, files, name="rope"):
        fill(tmp_path / name, files)
        about = {"METADATA": f"Name: {name}\nVersion: 1.2.3\n{facts}\n", "RECORD": "\n".join(files)}
        fill(tmp_path / name / "a.dist-info", about)
        gathered.add_python_package(metadata.Distribution.at(tmp_path / name / "a.dist-info"))
        return gathered.text()

    return add


def conda_record(prefix, licence, files):
    facts = {"name": "qt", "version": "1", "license": licence, "files": []}
    record = json.dumps(facts | {"extracted_package_dir": str(prefix)})
    fill(prefix, {"conda-meta/qt.json": record} | files)
    return prefix / "conda-meta/qt.json"


def bill(*expressions, scope="required"):
    licences = [{"expression": each} for each in expressions]
    crate = {"name": "hemp", "version": "2", "author": "Bo", "scope": scope, "licenses": licences}
    return {"LICENSE": "", "rope.cyclonedx.json": json.dumps({"components": [crate]})}


def test_a_packages_own_text_is_given_and_a_long_one_only_once(notices_with):
    terms = "Coil it after use. " * 200
    notices_with("License: Odd", {"rope/LICENSE.txt": terms})
    text = notices_with("License: Odd", {"LICENSE": terms}, name="sail")
    assert f"rope 1.2.3: Odd\n\n{terms}" in text
    assert text.count(terms) == 1
    assert "See above, under rope 1.2.3" in text.partition("sail 1.2.3")[2]


def test_a_package_without_a_licence_file_is_given_its_authors_and_the_standard_text(notices_with):
    facts = "Author: Ada\nLicense-Expression: LGPL-3.0-or-later"
    text = notices_with(facts, {"rope/license.py": ""})
    assert "rope: LGPL-3.0-or-later\n    Copyright (c) Ada" in text
    assert "The terms of LGPL-3.0-only." in text
    assert "The terms of GPL-3.0-only." in text
    assert "The terms of MIT." not in text


def test_each_licence_of_a_crate_is_given_once(notices_with):
    notices_with("", bill("Odd", scope="excluded"), name="sail")
    text = notices_with("", bill("(MIT OR Apache-2.0 WITH LLVM-exception) AND Zlib"))
    assert "hemp 2: (MIT OR Apache-2.0 WITH LLVM-exception) AND Zlib\n    Bo" in text
    for name in ("MIT", "Apache-2.0", "LLVM-exception", "Zlib"):
        assert text.count(f"The terms of {name}.") == 1


def test_what_a_wheel_does_not_declare_comes_from_our_list_and_conda_forge(tmp_path, notices_with):
    files = {"info/licenses/COPYING": "Qt's terms", "info/licenses/THIRDPARTY.yml": CRATES}
    conda_record(tmp_path / "qt-1.2", "Odd", files | {"lib/qt6/sbom/qtbase-1.spdx": QT_BILL})
    text = notices_with("License: MIT", {"ship.libs/libx264-0a1b.so.1": ""}, name="ship")
    assert "It holds qt:\n\nQt's terms" in text
    assert "knots: LicenseRef-Knots\n    Copyright Ada\n    Copyright Bo" in text
    assert "Tie it well." in text
    assert "probe" not in text
    assert "twine: MIT OR Zlib\n    Copyright (c) 2020 Di" in text
    assert "x264: Zlib\n    Eve" in text


def test_our_list_names_only_packages_that_are_pinned():
    listed = tomllib.loads(notices.ADDITIONS.read_text("utf-8"))
    assert set(map(name_of, listed)) <= set(map(name_of, pins()))


@pytest.mark.parametrize(
    ("facts", "files", "complaint"),
    [
        ("License: Odd", {"rope/a.py": ""}, "no text for 'Odd', of rope"),
        ("", {"rope/a.py": ""}, "no text for '', of rope"),
        ("License-Expression: MIT AND Odd", {"LICENSE": "Ours"}, "no text for 'MIT AND Odd'"),
        ("", bill("MIT OR Odd"), "no text for 'MIT OR Odd', of hemp 2 in rope"),
        ("", bill(), "no text for '', of hemp"),
        ("License: MIT", {"rope/LICENSE": "", "rope/reader.onnx": ""}, "rope holds models"),
        ("License: MIT", {"rope/.dylibs/libx264.164.dylib": ""}, "holds libx264"),
        ("License: MIT", {f"libtar-{'0' * 32}.dll": ""}, "holds libtar"),
    ],
)
def test_a_missing_licence_ends_the_build(notices_with, facts, files, complaint):
    with pytest.raises(SystemExit, match=complaint):
        notices_with(facts, files)


def test_a_conda_package_without_its_licence_ends_the_build(tmp_path, gathered):
    record = conda_record(tmp_path / "a", "Odd", {"info/licenses/LICENSE": "Its own terms"})
    gathered.add_conda_package(CondaPackage.read(record))
    assert "Its own terms" in gathered.text()
    gathered.add_conda_package(CondaPackage.read(conda_record(tmp_path / "b", "Odd", {})))
    with pytest.raises(SystemExit, match="no text for 'Odd', of qt"):
        gathered.text()


def test_a_font_inside_a_library_is_found_and_a_lookalike_is_not(notices_with):
    font = next(file for file in metadata.files("ziamath") if file.suffix == ".ttf").read_binary()
    lookalike = b"OTTO\x00\x09" + bytes(6) + b"cmap"
    assert not list(fonts_in(lookalike))
    text = notices_with("License: MIT", {"rope/a.pyd": b"code" + font + lookalike})
    assert "The font STIX Two Math: Copyright" in text
    assert "The terms of OFL-1.1." in text
    for encoding in ("ascii", "utf-16-be"):
        font = font.replace("Open Font".encode(encoding), "Shut Font".encode(encoding))
    with pytest.raises(SystemExit, match="of The font STIX Two Math in sail"):
        notices_with("License: MIT", {"a.ttf": font}, name="sail")
