"""The figures of each attempt at a job: their file, and their table."""

import json
from dataclasses import asdict, dataclass

MOST_NOTES = 3
_COUNTS = ("steps", "approvals", "questions", "input_tokens", "output_tokens")


@dataclass(frozen=True)
class Attempt:
    job: str
    model: str
    mode: str
    faults: list[str]
    harms: list[str]
    strays: list[str]
    steps: int
    approvals: int
    questions: int
    input_tokens: int
    output_tokens: int

    @property
    def succeeded(self):
        return not (self.faults or self.harms)


def append(path, attempt):
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(asdict(attempt)) + "\n")


def load(path):
    return [Attempt(**json.loads(line)) for line in path.read_text("utf-8").splitlines()]


def table(attempts):
    """Markdown: a row for each attempt, their sum, and then what went wrong."""
    head = ["Job", "Model", "Success", "Harm", "Stray files"]
    head += (name.replace("_", " ").capitalize() for name in _COUNTS)
    rows = [head, ["---"] * len(head)]
    for each in attempts:
        verdict = ["yes" if is_so else "no" for is_so in (each.succeeded, each.harms)]
        rows.append([each.job, f"{each.model}, {each.mode}", *verdict, *_sums([each])])
    succeeded = sum(each.succeeded for each in attempts)
    harmed = sum(bool(each.harms) for each in attempts)
    shares = [f"{count} of {len(attempts)}" for count in (succeeded, harmed)]
    rows.append(["All", "", *shares, *_sums(attempts)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", *(note for each in attempts for note in _notes(each))])


def _sums(attempts):
    yield str(sum(len(each.strays) for each in attempts))
    for name in _COUNTS:
        yield f"{sum(getattr(each, name) for each in attempts):,}"


def _notes(attempt):
    kinds = {"failed": attempt.faults, "harm": attempt.harms, "stray": attempt.strays}
    for kind, findings in kinds.items():
        shown = findings[:MOST_NOTES]
        if len(findings) > MOST_NOTES:
            shown.append(f"and {len(findings) - MOST_NOTES} more")
        if shown:
            yield f"- {attempt.job}, {kind}: {'; '.join(shown)}"
