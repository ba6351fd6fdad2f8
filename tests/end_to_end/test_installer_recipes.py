"""The logic of the installers' recipes. No installer is built."""

import io
import os
import shlex
import subprocess
import sys

import installer_linux
import installer_trim
import installer_windows
import menu_entry
import pytest
import windows_path
from PIL import Image

from tests.conftest import ROOT
from tests.support.folders import fill
from tillerman.system.scheduler import systemd

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It is a part of the .deb.")


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_qt_keeps_what_the_used_modules_and_plugins_load_and_no_more(tmp_path):
    kept = {
        "__init__.py": "",
        "QtGui.abi3.so": "libQt6Gui.so.6",
        "Qt/lib/libQt6Gui.so.6": "libQt6Core.so.6",
        "Qt/lib/libQt6Core.so.6": "",
        "Qt/plugins/platforms/libqxcb.so": "libQt6XcbQpa.so.6",
        "Qt/lib/libQt6XcbQpa.so.6": "",
    }
    unused = {
        "QtGui.pyi": "",
        "designer": "",
        "QtQuick.abi3.so": "libQt6Quick.so.6",
        "Qt/lib/libQt6Quick.so.6": "libQt6Core.so.6",
        "Qt/plugins/platforminputcontexts/libqtvirtualkeyboardplugin.so": "libQt6Quick.so.6",
        "Qt/qml/a.qml": "",
    }
    fill(tmp_path, kept | unused)
    installer_trim.trim_qt(tmp_path, installer_trim.qt_modules())
    assert files_in(tmp_path) == set(kept)


def test_the_icon_holds_each_size():
    pictures = {}
    for size in (16, 256):
        stream = io.BytesIO()
        Image.new("RGBA", (size, size), "red").save(stream, "PNG")
        pictures[size] = stream.getvalue()
    icon = Image.open(io.BytesIO(installer_windows.icon(pictures)))
    assert icon.info["sizes"] == {(16, 16), (256, 256)}
    assert icon.getpixel((255, 255)) == (255, 0, 0, 255)


def test_the_users_path_gains_one_entry_and_is_as_before_after_removal():
    before = "%USERPROFILE%\\bin;" + "C:\\long;" * 300
    added = windows_path.changed(before, "add", "C:\\Ours")
    assert windows_path.changed(added, "add", "C:\\Ours") == f"{before};C:\\Ours"
    assert windows_path.changed(added + "\\", "remove", "c:\\ours") == before
    assert windows_path.changed("", "add", "C:\\Ours") == "C:\\Ours"


@on_linux
def test_the_debs_menu_entry_finds_its_command_and_icon(tmp_path):
    root = tmp_path / "root"
    installer_linux.add_system_files(root)
    subprocess.run(["sh", "-n", root / "DEBIAN/prerm"], check=True)
    entry = (root / "usr/share/applications/tillerman.desktop").read_text("utf-8").splitlines()
    assert "Exec=tillerman" in entry
    assert os.access(root / "usr/bin/tillerman", os.X_OK)
    assert "Icon=tillerman" in entry
    assert (root / "usr/share/icons/hicolor/scalable/apps/tillerman.svg").is_file()
    assert f"{installer_linux.PREFIX}/" == systemd.PACKAGE_FOLDER


@on_linux
def test_the_timer_of_a_removed_package_removes_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(systemd, "PACKAGE_FOLDER", str(tmp_path))
    fill(tmp_path, {"python": "", "bin/systemctl": f'#!/bin/sh\necho "$@" > {tmp_path}/asked'})
    (tmp_path / "bin/systemctl").chmod(0o755)
    units = tmp_path / "the units"
    entry = systemd.timer("ours", [str(tmp_path / "python")], units)
    fill(units, {path.name: data for path, data in entry.files.items()})
    service = (units / "ours.service").read_text("utf-8")
    line = service.partition("ExecCondition=")[2].partition("\n")[0]
    condition = shlex.split(line.replace("$$", "$"))
    variables = {"PATH": f"{tmp_path}/bin:/bin:/usr/bin"}
    assert subprocess.call(condition, env=variables) == 0
    assert files_in(units) == {"ours.service", "ours.timer"}
    (tmp_path / "python").unlink()
    assert subprocess.call(condition, env=variables) == 1
    assert not files_in(units)
    assert (tmp_path / "asked").read_text("utf-8") == "--user disable --now ours.timer\n"


def test_the_timer_of_a_checkout_stays_while_that_is_away(tmp_path):
    entry = systemd.timer("ours", ["/media/disk/python"], tmp_path)
    assert b"ExecCondition" not in b"".join(entry.files.values())


def test_the_shortcuts_and_the_window_give_the_taskbar_one_identity():
    script = (ROOT / "packaging/installer.nsi").read_text("utf-8")
    identity = script.partition("!define IDENTITY ")[2].split()[0]
    window = (ROOT / "desktop/tillerman_desktop/app/application.py").read_text("utf-8")
    assert f"AppUserModelID({identity})" in window
    assert identity == f'"{menu_entry.IDENTITY}"'
