"""A file that is only in the cloud is fetched only when it is asked for by name."""

import os
from types import SimpleNamespace

import pytest

from tests.support.folders import contents, fill
from tillerman.system import disk
from tillerman.tools.files import ripgrep

IN_CLOUD = ("far.txt", "key.pem", ".env", ".gitignore")


@pytest.fixture
def cloud(workspace, monkeypatch):
    """Has the files of `IN_CLOUD` pass for placeholders until they are opened."""
    fill(workspace, dict.fromkeys(IN_CLOUD, "otters far") | {"near.txt": "otters near"})
    cloud = SimpleNamespace(fetched=[])
    cloud.inodes = {(workspace / name).stat().st_ino for name in IN_CLOUD}

    def open_to_read(name, folder, real=disk.open_to_read):
        descriptor = real(name, folder)
        if (inode := os.fstat(descriptor).st_ino) in cloud.inodes:
            cloud.inodes.remove(inode)
            cloud.fetched.append(os.path.basename(name))
        return descriptor

    def is_placeholder(found):  # A listing on Windows has no inodes.
        return found.st_ino in cloud.inodes or (not found.st_ino and found.st_size == 10)

    monkeypatch.setattr(disk, "HAS_PLACEHOLDERS", True)
    monkeypatch.setattr(disk, "is_placeholder", is_placeholder)
    monkeypatch.setattr(disk, "open_to_read", open_to_read)
    monkeypatch.setattr(ripgrep, "candidates", lambda *_: pytest.fail("ripgrep reads every file"))
    return cloud


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"st_file_attributes": 0x400020}, True),
        ({"st_file_attributes": 0x1000}, True),
        ({"st_file_attributes": 0x80420}, False),  # Always kept on this device.
        ({"st_flags": 0x40000020}, True),
        ({"st_flags": 0x20}, False),  # Compressed.
    ],
)
def test_each_system_s_mark_is_known(fields, expected):
    assert disk.is_placeholder(SimpleNamespace(**fields)) == expected


async def test_no_scan_search_index_or_move_fetches_a_file(worker, workspace, cloud):
    await worker.open(workspace)
    found = await worker.call("search_files", pattern="otters")
    assert found.startswith("near.txt:1:") and "far.txt (it is only in the cloud" in found
    assert "far.txt (it is only" in await worker.call("search_files", pattern="herons")
    found = await worker.call("search_documents", query="otters")
    assert "otters near" in found and "otters far" not in found
    await worker.call("python", code="1")
    assert "(it is only in the cloud)" in worker.chat.notices[0].text
    assert await worker.call("move_files", moves=[{"from": "far.txt", "to": "b.txt"}]) == "Moved 1."
    await worker.undo()
    assert (workspace / "far.txt").exists()
    assert cloud.fetched == []


async def test_an_unconfined_command_s_approval_names_the_files(worker, workspace, cloud):
    worker.host.sandbox.problem = "Commands cannot be confined on this system."
    await (await worker.open(workspace, "auto")).call("python", code="1")
    assert "far.txt (it is only in the cloud)" in worker.asked[0].preview.warning


async def test_deleting_fetches_a_copy_for_undo_or_is_refused(worker, workspace, cloud):
    (workspace / "sub").mkdir()
    (workspace / "far.txt").rename(workspace / "sub/far.txt")
    before = contents(workspace)
    await worker.open(workspace, "auto")
    assert "it is only in the cloud" in await worker.call("delete_file", path="sub")
    assert cloud.fetched == []
    await worker.call("delete_file", path="sub/far.txt")
    assert cloud.fetched == ["far.txt"]
    await worker.undo()
    assert contents(workspace) == before


async def test_a_fetched_file_is_covered_though_its_stamp_is_the_same(
    worker, workspace, cloud, monkeypatch
):
    monkeypatch.setattr("tillerman.undo.scan.STAMP_NANOSECONDS", 0)
    await (await worker.open(workspace)).call("python", code="1")
    assert "otters far" in await worker.call("read_file", path="far.txt")
    await worker.call("python", code="import os; os.remove('far.txt')")
    await worker.undo()
    assert (workspace / "far.txt").read_bytes() == b"otters far"


async def test_undo_keeps_the_archive_of_a_deleted_folder_that_it_never_saw_into(
    worker, workspace, cloud
):
    fill(workspace, {"Photos/a.jpg": "otters"})
    cloud.inodes.add((workspace / "Photos").stat().st_ino)
    worker.host.sandbox.problem = "Commands cannot be confined on this system."
    code = "import shutil; shutil.make_archive('all', 'zip', 'Photos'); shutil.rmtree('Photos')"
    await (await worker.open(workspace)).call("python", code=code)
    reversal = await worker.undo()
    assert (workspace / "all.zip").exists()
    assert reversal.gaps == {"Photos": "deleted; it is only in the cloud"}
    assert reversal.left == {"all.zip": "it may be all that is left of Photos, which is not back"}


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ("shutil.move('Photos/a.jpg', 'new.jpg')", True),
        ("shutil.move('Photos/2024/b.jpg', 'new.jpg')", True),
        ("shutil.copy2('Photos/2024/b.jpg', 'new.jpg')", False),
    ],
)
async def test_undo_keeps_a_file_that_has_left_a_folder_that_it_never_saw_into(
    worker, workspace, cloud, monkeypatch, code, kept
):
    fill(workspace, {"Photos/a.jpg": "otters", "Photos/2024/b.jpg": "herons"})
    for folder in ("Photos/2024", "Photos"):
        os.utime(workspace / folder, (1e9, 1e9))
    photos = (workspace / "Photos").stat().st_ino
    is_fetched = (workspace / "new.jpg").exists  # The command's look into it fetches the folder.
    monkeypatch.setattr(disk, "is_placeholder", lambda s: s.st_ino == photos and not is_fetched())
    worker.host.sandbox.problem = "Commands cannot be confined on this system."
    await (await worker.open(workspace)).call("python", code=f"import shutil; {code}")
    await worker.undo()
    assert is_fetched() == kept
