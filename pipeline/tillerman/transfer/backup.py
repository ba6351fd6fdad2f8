"""A copy of the whole database, and merging one back in."""

import shutil
import tempfile
from pathlib import Path

from tillerman.cancellation import to_the_end
from tillerman.errors import ConfigError, StoreError
from tillerman.messages import StateChange
from tillerman.records import Scope
from tillerman.store import migrations, sessions
from tillerman.store.database import Db
from tillerman.store.sqlite import SqliteStore
from tillerman.threads import in_thread
from tillerman.transfer.importing import Report, store_batch
from tillerman.transfer.parcel import take


async def back_up(store: SqliteStore, target: Path) -> None:
    def copy(db: Db) -> None:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            migrations.copy_database(db, Path(folder, "backup"))
            Path(folder, "backup").replace(target)

    if target.resolve() == store.database.path:
        raise ConfigError("A backup cannot replace the database itself. Choose another name.")
    await store.database.maintain(copy)


async def restore(store: SqliteStore, path: Path) -> Report:
    """Adds every user's conversations and state that are missing. Nothing is replaced."""
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        copy = SqliteStore(Path(folder, path.name))  # Opening may migrate it.
        try:
            await to_the_end(in_thread(shutil.copyfile, path, Path(folder, path.name)))
            scopes, states = await copy.database.read(_contents)
        except (OSError, StoreError) as error:
            await copy.aclose()
            cause = str(error).replace(str(copy.database.path), path.name)
            raise ConfigError(f"That is not a backup that can be restored. {cause}") from error
        try:
            for scope in scopes:
                if parcel := await copy.database.read(take, scope):
                    await store.database.write(store_batch, scope.app, scope.user, [parcel], report)
            for app, user in states:
                ours = await store.database.read(sessions.load_state, app, user)
                theirs = await copy.database.read(sessions.load_state, app, user)
                await store.database.write(
                    sessions.change_state, app, user, StateChange(theirs | ours)
                )
        finally:
            await copy.aclose()
    return report


def _contents(db: Db) -> tuple[list[Scope], list[tuple[str, str]]]:
    scopes = [Scope(*row) for row in db.execute_sql("SELECT app, user, name FROM sessions")]
    return scopes, list(db.execute_sql("SELECT DISTINCT app, user FROM shared_state"))
