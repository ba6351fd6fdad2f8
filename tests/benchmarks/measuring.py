"""What the benchmarks share."""

import json
import statistics
import subprocess
import sys


def result_of(*arguments, python=sys.executable, **options):
    """Runs a program that prints its figures as its last line."""
    done = subprocess.run(
        [python, *map(str, arguments)], stdout=subprocess.PIPE, check=True, **options
    )
    return json.loads(done.stdout.splitlines()[-1])


def in_turns(rounds, *measures):
    """The median of each. They take turns, so that a busy spell hits all of them alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [_median(each) for each in zip(*samples, strict=True)]


def _median(samples):
    if isinstance(samples[0], dict):
        return {key: statistics.median(each[key] for each in samples) for key in samples[0]}
    return statistics.median(samples)


def shown(seconds):
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def megabytes(size):
    return f"{size / 1e6:.0f} MB"


def compared(measure, ours, name, theirs, target="", unit=shown):
    return measure, unit(ours), f"{name} {unit(theirs)}", f"{ours / theirs:.2f}", target
