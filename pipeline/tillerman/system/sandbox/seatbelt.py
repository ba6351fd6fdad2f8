"""Confinement on macOS: a `sandbox-exec` profile that denies all but what is listed. It blocks."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from tillerman.system.sandbox import bounds as reach
from tillerman.system.sandbox.bounds import Bounds, is_within

_SYSTEM = """
    /usr /bin /sbin /opt /System /Library/Apple /Library/Developer /Library/Fonts
    /Library/Frameworks /Library/Java /Applications /nix/store /private/etc /private/var/select
    /private/var/db/timezone /private/var/db/dyld /private/var/db/xcode_select_link
"""
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.fonts"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""


class Seatbelt:
    program = "/usr/bin/sandbox-exec"

    def advice(self) -> str:
        return "It cannot work inside another sandbox. Start Tillerman on its own."

    def wrap(self, command: Sequence[str], bounds: Bounds) -> tuple[list[str], dict[str, str]]:
        """Return the confined command, and the variables to start it with. Later rules win."""
        proxy_port = int(bounds.proxy) if bounds.proxy else None
        variables = reach.environment(bounds.scratch, proxy_port, bounds.hosts)
        rules = [_BASE]
        paths = list[str]()

        def rule(start: str, found: Iterable[str], match: str = "subpath") -> None:
            for path in found:  # As parameters, so that no name is read as a rule.
                rules.append(f'({start} ({match} (param "P{len(paths)}")))')
                paths.append(path)

        folder = bounds.folder
        code = [each for each in map(os.path.realpath, reach.own_code()) if is_within(each, folder)]
        rule("allow file-read*", [*_SYSTEM.split(), *reach.toolchains(variables["PATH"])])
        rule("deny file-read*", ["/System/Volumes/Data"])
        rule(
            "allow file-read* file-write*",
            filter(None, (folder, bounds.scratch, bounds.repository)),
        )
        if bounds.rules:
            named = _any_of(bounds.rules.names)
            in_library = _any_of(bounds.rules.libraries)
            inside = '(subpath (param "FOLDER"))'
            rules.append(
                f"(deny file-write* (require-all {inside} {named} (require-not {in_library})))"
            )
            rule("allow file-write*", (f"{folder}/{path}" for path in bounds.rules.permitted))
        rule("deny file-write*", [*code, *bounds.read_only])
        rule("deny file-read-data file-write* file-link", bounds.hidden)
        rule("allow file-read*", bounds.readable)
        rule("deny file-read-data file-write* file-link", bounds.masked)
        kept = (*code, *bounds.read_only, *bounds.hidden, *bounds.masked)
        parents = {str(p) for each in kept for p in Path(each).parents if is_within(str(p), folder)}
        rule("deny file-write-unlink", sorted({folder, *parents}), "literal")
        if bounds.proxy:
            rules.append(f'(allow network-outbound (remote ip "localhost:{int(bounds.proxy)}"))')
            rules.append('(allow mach-lookup (global-name "com.apple.trustd.agent"))')
        values = (f"-DP{number}={path}" for number, path in enumerate(paths))
        start = [self.program, "-p", "\n".join(rules), f"-DFOLDER={folder}"]
        return [*start, *values, "--", *command], variables


def _any_of(names: Iterable[str]) -> str:
    """A filter for paths with one of these names in any letter case. They must be the app's own."""
    patterns = ("".join(f"[{c.upper()}{c}]" for c in name) for name in names)
    return f'(regex #"/({"|".join(patterns)})(/|$)")'
