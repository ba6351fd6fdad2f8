"""Plays bash for the tests on Windows, so that their commands are written once.

It is a real process that changes real files, but it knows only `;`, `&&`, `>`, `>>`, `*`, `$$`,
`until [ -e FILE ]; do sleep N; done` and the commonest options of the programs below.
"""

import glob
import os
import re
import shlex
import shutil
import sys
import time
from pathlib import Path

WAIT = re.compile(r"until \[ -e (\S+) \]; do sleep [\d.]+; done")


def echo(words, options):
    return " ".join(words) + "\n"


def seq(words, options):
    return "".join(f"{number + 1}\n" for number in range(int(words[0])))


def head(words, options):
    size, source = words
    assert options == "c" and source == "/dev/urandom"
    return os.urandom(int(size))


def rm(words, options):
    for word in words:
        if "r" in options and os.path.isdir(word):
            shutil.rmtree(word)
        else:
            os.remove(word)


def mv(words, options):
    *sources, target = words
    for source in sources:
        is_new_case = source.lower() == target.lower()
        if os.path.isdir(target) and not (is_new_case or "T" in options):
            os.replace(source, Path(target, Path(source).name))
        else:
            os.replace(source, target)


def cp(words, options):
    shutil.copy(*words)


def mkdir(words, options):
    for word in words:
        Path(word).mkdir(parents="p" in options, exist_ok="p" in options)


def touch(words, options):
    for word in words:
        Path(word).touch()


def gzip(words, options):
    from gzip import compress

    Path(f"{words[0]}.gz").write_bytes(compress(Path(words[0]).read_bytes()))
    if "k" not in options:
        os.remove(words[0])


def wait_for(words, options):
    while not os.path.exists(words[0]):
        time.sleep(0.02)


PROGRAMS = {
    each.__name__: each for each in (echo, seq, head, rm, mv, cp, mkdir, touch, gzip, wait_for)
}
PROGRAMS |= {
    ":": lambda words, _: None,
    "true": lambda words, _: None,
    "exit": lambda words, _: sys.exit(int(words[0])),
    "printf": lambda words, _: words[0],
    "cat": lambda words, _: b"".join(Path(word).read_bytes() for word in words),
    "env": lambda words, _: "".join(f"{name}={value}\n" for name, value in os.environ.items()),
    "sleep": lambda words, _: time.sleep(float(words[0])),
    "rmdir": lambda words, _: os.rmdir(*words),
    "ln": lambda words, _: os.link(*words),
}
"""Each takes its arguments and the letters of its options, and returns its output."""
OPTIONS = {"rm": "rf", "mkdir": "p", "gzip": "kf", "head": "c", "mv": "T"}


def shell_command(command):
    """Takes the place of the function of this name in `platforms`."""
    return [sys.executable, "-I", "-S", __file__, command]


def lines(command):
    return WAIT.sub(r"wait_for \1", command).split(";")


def steps(line):
    """Each step's program, the letters of its options, and its other words."""
    for step in line.split("&&"):
        step = step.replace("\\", "/").replace("$$", str(os.getpid()))
        program, *words = shlex.split(step.strip().removeprefix("exec "))
        options = "".join(word[1:] for word in words if word.startswith("-"))
        yield program, options, [word for word in words if not word.startswith("-")]


def is_known(command):
    if re.search(r"[|&<({`$]", command.replace("$$", "").replace("&&", "")):
        return False
    return all(
        program in PROGRAMS and set(options) <= set(OPTIONS.get(program, ""))
        for line in lines(command)
        for program, options, _ in steps(line)
    )


def run_step(program, options, words):
    redirection = []
    if words[-2:-1] in ([">"], [">>"]):
        redirection = words[-2:]
    arguments = []
    for word in words[: len(words) - len(redirection)]:
        arguments += sorted(glob.glob(word)) if "*" in word else [word]
    output = PROGRAMS[program](arguments, options) or b""
    if isinstance(output, str):
        output = output.encode()
    if redirection:
        with open(redirection[1], "ab" if redirection[0] == ">>" else "wb") as file:
            file.write(output)
    else:
        os.write(1, output)


def main(command):
    has_failed = False
    for line in lines(command):
        try:
            for step in steps(line):
                run_step(*step)
            has_failed = False
        except OSError as error:
            print(error, file=sys.stderr, flush=True)
            has_failed = True
    sys.exit(int(has_failed))


if __name__ == "__main__":
    main(sys.argv[1])
