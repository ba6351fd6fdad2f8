"""What a process loads decides how soon it is ready and how much memory it takes."""

import json
import sys

from tests.support.command import flags, run

HEAVY = """
    betteroffice_xlsx click cronsim docx jsonschema keyring lxml matplotlib mcp numpy
    onnxruntime openpyxl opentelemetry pandas PIL pptx pydantic pypdf pypdfium2 reportlab
    tomlkit tzlocal xllamacpp yaml ziamath
    tillerman.documents.editors tillerman.documents.previews tillerman.documents.workbooks
    tillerman.documents.writers tillerman.documents.comparing.compare tillerman.host.routines
    tillerman.host.small_model tillerman.tools.index.document_index
""".split()  # noqa: SIM905
PANELS = [
    f"tillerman_desktop.{name}"
    for name in ("changes", "inspector", "preview", "review", "routines", "settings")
]
WINDOW = """if True:
    import asyncio, gc, json, os, sys, threading
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest
    from tillerman_desktop import main
    from tillerman_desktop.app import application
    from tillerman_desktop.ui.picker import Picker

    in_window_thread = []

    class Witness:
        def find_spec(name, *_):
            if threading.current_thread() is threading.main_thread():
                in_window_thread.append(name)

    async def until(condition):
        while not condition():
            await asyncio.sleep(0.01)

    async def start(app, usual=application.App.start):
        frozen = gc.get_freeze_count()  # The last step of a launch freezes more.
        await usual(app)
        await until(lambda: app.window.sidebar.list.entries and gc.get_freeze_count() > frozen)
        idle = list(sys.modules)
        sys.meta_path.insert(0, Witness)
        app.wiring.open_review()
        await until(app.window.review.isVisible)
        app.wiring.open_inspector()
        await until(app.window.inspector.isVisible)
        app.wiring.commands.open_palette()
        palette = app.window.findChild(Picker)
        palette.field.setText("Settings: Limits")
        QTest.keyClick(palette.field, Qt.Key.Key_Return)
        await until(lambda: app.window.is_chat_replaced)
        print(json.dumps([idle, in_window_thread]), flush=True)
        os._exit(0)

    application.App.start = start
    main.main()"""


def among(loaded, unwanted):
    return sorted(set(loaded) & set(unwanted))


def test_a_plain_ask_loads_nothing_heavy(server):
    code = "import sys; from tillerman_desktop.main import main; main(); print(*sys.modules)"
    server.script("Hello.")
    said = run("-c", code, "ask", "Hi", *flags(server), program=sys.executable).out.split()
    assert said[0] == "Hello." and "httpx2" in said
    assert among(said, [*HEAVY, "PySide6", "markdown_it"]) == []


def test_an_idle_window_loads_nothing_heavy_and_panels_load_on_another_thread(
    server, desktop, home
):
    run("ask", "Hi", *flags(server))
    settings = f'model = "vllm/m"\nproviders.vllm.base_url = "{server.url}"'
    (home / "settings.toml").write_text(settings, encoding="utf-8")
    done = run("-c", WINDOW, "--session", "s", program=sys.executable, env=desktop.env)
    idle, in_window_thread = json.loads(done.out)
    assert "markdown_it" in idle
    assert among(idle, [*HEAVY, *PANELS, "httpcore2", "rich"]) == []
    assert among(in_window_thread, [*HEAVY, *PANELS]) == []


LOADING = """if True:
    import asyncio, gc, linecache, sys
    from tillerman_desktop.app import application, loading
    from tillerman_desktop.main import YOUNG_OBJECTS

    kept = []

    class Witness:
        def find_spec(*_):
            kept.append(len(linecache.cache))

    gc.set_threshold(YOUNG_OBJECTS)
    linecache.clearcache()
    callbacks = list(gc.callbacks)
    sys.meta_path.insert(0, Witness)
    asyncio.run(loading.load_behind_window("tillerman_desktop.app.wiring"))
    print(len(kept), max(kept), len(linecache.cache), int(gc.callbacks == callbacks))"""


def test_the_source_of_the_modules_does_not_pile_up_while_the_window_loads():
    printed = run("-c", LOADING, program=sys.executable).out.split()
    loaded, most_kept, kept_afterwards, is_callback_removed = map(int, printed)
    assert most_kept < loaded / 3
    assert kept_afterwards < 10
    assert is_callback_removed


def test_a_child_that_reads_documents_loads_no_event_loop():
    children = "comparing", "editors", "pages", "previews", "readers", "writers"
    modules = ", ".join(f"tillerman.documents.{name}.child" for name in children)
    loaded = run("-c", f"import sys, {modules}; print(*sys.modules)", program=sys.executable)
    assert among(loaded.out.split(), ["asyncio", "ssl", "httpx2", "peewee"]) == []
