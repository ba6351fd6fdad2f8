"""The app without each package that some system has no build of, and with one that is broken."""

import sys
import tomllib

import pathspec  # noqa: F401 - It looks for re2 only once, and no test may be hiding it then.
import PIL.Image
import pytest
from packaging.requirements import Requirement

from tests.conftest import ROOT
from tests.support.folders import fill
from tests.support.systems import IS_WINE
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Image
from tillerman.documents import images
from tillerman.documents.readers import ocr
from tillerman.documents.readers.reading import Unreadable
from tillerman.host import doctor
from tillerman.system import features, import_check, packages
from tillerman.tools.commands import interpreter
from tillerman.tools.files import walking

HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"


@pytest.fixture
def block(monkeypatch):
    """Makes modules impossible to find or import."""

    def block(*modules):
        for module in modules:
            monkeypatch.setitem(sys.modules, module, None)

    return block


def test_without_pi_heif_a_heic_photo_says_so_and_avif_is_still_read(block, tmp_path):
    block("pi_heif")
    with pytest.raises(ConfigError, match=r"a\.heic cannot be read.* no support for HEIC photos"):
        images.fitted(Image("", HEIC, "a.heic"))
    PIL.Image.new("RGB", (8, 8)).save(tmp_path / "a.avif")
    assert images.fitted(Image("", (tmp_path / "a.avif").read_bytes())).media_type


@pytest.mark.parametrize("module", features.OCR.packages)
def test_without_either_package_of_ocr_a_picture_says_so(block, module):
    block(module)
    with pytest.raises(Unreadable, match="Tillerman has no OCR here"):
        ocr.read_picture(b"", "a.png", with_ocr=True)


@pytest.mark.parametrize("module", features.DATA.packages)
def test_without_a_data_library_a_script_is_told_so(block, module):
    block(module)
    [note] = interpreter.import_notes(f"ModuleNotFoundError: No module named '{module}'")
    assert f"{module} is not installed" in note and f" {module} --only-binary" in note


async def test_without_the_engine_a_built_in_model_says_so(block, host):
    block("xllamacpp")
    with pytest.raises(ConfigError, match="xllamacpp, is not installed"):
        await host.local.require_engine()


def test_without_re2_plain_gitignore_lines_count_and_none_hangs(block, workspace, caplog):
    block("re2")
    fill(workspace, {".gitignore": "*.log\n" + "*a" * 14 + "b\n"})
    rules = walking._rules_in(workspace)
    assert walking.is_ignored(workspace / "a.log", False, rules)
    assert not walking.is_ignored(workspace / ("a" * 200), False, rules)
    assert "no full support for .gitignore" in caplog.text


def test_the_advice_uses_uv_where_there_is_no_pip(block):
    block("pip")
    command = packages.install_command("pandas")
    assert command.startswith("uv pip install --python ") and sys.executable in command


def test_the_advice_names_an_older_python_where_no_command_would_work():
    feature = features.Feature("dials", {"dials": "dials"}, {"": (3, 9), "elsewhere": (3, 8)})
    assert packages.how_to_get(feature).endswith("that needs Python 3.9 or older")


def test_each_features_packages_are_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    listed = [*project["dependencies"], *extras["data"], *extras["ocr"]]
    needed = [each for feature in features.FEATURES for each in feature.packages.values()]
    assert {Requirement(each).name for each in needed} <= {Requirement(e).name for e in listed}


async def test_a_module_that_crashes_is_named_and_the_rest_are_still_tried(tmp_path, monkeypatch):
    fill(tmp_path, {"crashes.py": "import os; os._exit(3)", "noisy.py": "print('x', end='')"})
    monkeypatch.syspath_prepend(tmp_path)
    failed = await import_check.failures(["noisy", "crashes", "json", "not_there"])
    assert failed.keys() == {"crashes", "not_there"} and "crashes" in failed["crashes"]


async def test_doctor_tells_a_broken_engine_from_an_absent_feature(
    block, host, tmp_path, monkeypatch
):
    fill(tmp_path, {"xllamacpp.py": "raise ImportError('DLL load failed')"})
    monkeypatch.syspath_prepend(tmp_path)
    block("pandas", "rapidocr", "pi_heif", "re2")
    if IS_WINE:  # It lacks libraries that Qt needs.
        monkeypatch.setattr(doctor.platforms, "display", lambda: "")
    found = {each.check: each for each in await doctor._packages(host)}
    engine = found.pop("engine")
    assert engine.state == "broken" and "DLL load failed" in engine.detail
    assert found["packages"].state == "ok" and found["OCR"].state == "absent"
    assert "broken" not in {each.state for each in found.values()}
