"""Between two steps: steering, checkpoints, a pause, the step cap."""

from tillerman.core.messages import Message
from tillerman.core.outcome import Halt
from tillerman.core.records import Checkpoint, Queued
from tillerman.stages.turn import Turn


async def between_steps(turn: Turn) -> None:
    run = turn.run
    journal = turn.tree.journal
    every = turn.config.checkpoint_every
    turn.token.check()
    if run.parent is None and every and turn.step and turn.step % every == 0:
        name = f"After step {turn.step}"
        journal.add(Checkpoint(name, run.record.head, id=f"{run.id}:{turn.step}"))
    turn.tree.check_pause()
    if turn.step - run.record.forgiven.get("steps", 0) >= turn.config.max_iterations:
        cap = turn.config.max_iterations
        raise Halt("max_iterations", f"The run has reached its limit of {cap} model calls.")
    turn.tree.check_cost()
    if run.parent is None and journal.conversation.queued:
        for queued in list(journal.conversation.queued.values()):
            run.append(Message("user", queued.parts, via="steering"))
            journal.add(Queued(id=queued.id))
        await journal.commit()
