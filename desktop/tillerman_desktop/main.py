"""The `tillerman` command. It imports only what the chosen front end needs."""

import importlib
import sys

from tillerman_desktop.cli.arguments import parse

_HELPERS = (
    "tillerman.processes.relay",
    "tillerman.processes.supervisor",
    "tillerman.processes.validation",
    "tillerman.readers.child",
    "tillerman.readers.drawing",
    "tillerman.writers.child",
    "tillerman.tools.keyless_search",
    "tillerman.local.server",
    "tillerman.local.convert",
)


def main() -> int:
    match sys.argv[1:]:
        case ["--helper", module, *rest] if module in _HELPERS:  # A bundle has no other Python.
            importlib.import_module(module).main(rest)
            return 0
    try:
        arguments, launch = parse(sys.argv[1:])
        if arguments.command:
            from tillerman_desktop.cli.commands import run_command

            return run_command(arguments, launch)
        from tillerman_desktop.app.application import run_window

        return run_window(launch)
    except KeyboardInterrupt:
        return 130
