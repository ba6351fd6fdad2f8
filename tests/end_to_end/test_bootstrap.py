"""`bootstrap.py` in a small stand-in checkout, with a folder of wheels as the only index."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT

ELSEWHERE = "cp311-cp311-manylinux_9_99_s390x"
PROJECT = """
build-system = {requires = [], build-backend = "backend", backend-path = ["."]}
[project]
name = "app"
version = "1"
dependencies = ["httpx>=1", "numpy>=1", "xllamacpp>=1"]
optional-dependencies = {data = ["pandas>=1"], ocr = ["numpy"]}
"""
BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    shutil.copy("app-1-py3-none-any.whl", folder)
    return "app-1-py3-none-any.whl"
build_wheel = build_editable
"""


def wheel(folder, name, tag="py3-none-any", needs=(), files=None):
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
    with zipfile.ZipFile(folder / f"{name}-1-{tag}.whl", "w") as file:
        info = f"{name}-1.dist-info"
        file.writestr(f"{info}/METADATA", about + "".join(f"Requires-Dist: {n}\n" for n in needs))
        file.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        file.writestr(f"{info}/RECORD", "")
        for path, text in (files or {f"{name}.py": ""}).items():
            file.writestr(path, text)


@pytest.fixture
def bootstrap(tmp_path):
    """Run it where some packages are built only for another system, or where none is found."""

    def run(elsewhere="", is_offline=False):
        names = ["httpx", "numpy", "xllamacpp"]
        (packaging := tmp_path / "packaging").mkdir()
        shutil.copy(ROOT / "packaging/bootstrap.py", packaging)
        (packaging / "pins.txt").write_text("".join(f"{name}==1\n" for name in names))
        (tmp_path / "pyproject.toml").write_text(PROJECT)
        (tmp_path / "backend.py").write_text(BACKEND)
        main = {"tillerman_desktop.py": "import httpx, numpy; print('started')"}
        wheel(tmp_path, "app", needs=names, files=main)
        (index := tmp_path / "index").mkdir()
        for name in [] if is_offline else names:
            wheel(index, name, ELSEWHERE if name == elsewhere else "py3-none-any")
        variables = {k: v for k, v in os.environ.items() if not k.startswith("PIP_")}
        variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}
        return subprocess.run(
            [sys.executable, packaging / "bootstrap.py", "run", "--version"],
            env=variables | {"PIP_FIND_LINKS": str(index)},
            capture_output=True,
            text=True,
        )

    return run


def test_it_goes_on_without_the_engine_where_only_that_has_no_build(bootstrap):
    done = bootstrap("xllamacpp")
    assert (done.returncode, done.stdout) == (0, "started\n"), done.stderr
    assert "xllamacpp, has no build for Linux" in done.stderr and "ERROR" not in done.stderr
    assert "pandas has no build" in done.stderr


def test_it_names_another_package_that_has_no_build(bootstrap):
    done = bootstrap("numpy")
    assert done.returncode and "needs numpy, which has no build for Linux with" in done.stderr


def test_being_offline_is_not_taken_for_a_missing_build(bootstrap):
    done = bootstrap(is_offline=True)
    assert done.returncode and "Check your connection" in done.stderr
    assert "no build" not in done.stderr


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        (["-x"], ["-x"]),
        (["-x", "--quick"], ["-m", "not slow", "-n", "auto", "--maxprocesses", "4", "-x"]),
    ],
)
def test_only_quick_leaves_the_slow_tests_out(monkeypatch, given, passed_on):
    main = runpy.run_path(str(ROOT / "packaging/bootstrap.py"))["main"]
    for step in ("install_system_packages", "install_python_packages"):
        monkeypatch.setitem(main.__globals__, step, lambda *_: None)
    started = []
    monkeypatch.setattr(os, "execv", lambda _, command: started.append(command[1:]))
    monkeypatch.chdir(ROOT)
    main("test", *given)
    assert started == [["-m", "pytest", *passed_on]]
