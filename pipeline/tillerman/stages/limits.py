"""What a model is told of its steps, time and money, so that it can wrap up before they end."""

from tillerman.core.records import TOKENS_PER_DOLLAR, RunRecord
from tillerman.stages.turn import Turn

LAST_STEPS = 5
"""How many steps ahead the warning comes, of the step limit and at their recent cost."""
LAST_SHARE = 0.2
"""The share of the time, or of a low step limit, that is left when the warning comes."""
RECENT_MESSAGES = 20
WRAP_UP = (
    "Start nothing new. Leave the files in a usable state, and tell the user what is done and "
    "what remains. They can let you go on."
)


def stated(turn: Turn) -> str:
    """The limits, in words that stay the same from step to step."""
    config = turn.tree.config
    limits = [f"{turn.config.max_iterations} replies, each with any number of calls"]
    if config.timeout:
        limits.append(f"{config.timeout:g} s in all")
    if turn.config.tool_timeout:
        limits.append(f"{turn.config.tool_timeout:g} s a call")
    if config.max_cost is not None or config.max_session_cost is not None:
        limits.append("a cost cap")
    return "; ".join(limits)


def warning(turn: Turn) -> str:
    """Say which limit is near, or return "" if none is."""
    most = turn.config.max_iterations
    taken = turn.step - turn.run.record.forgiven.get("steps", 0)
    left = most - taken
    if taken and left == 1:
        return f"This is your last reply before the step limit, so call no tool. {WRAP_UP}"
    if taken and left <= min(LAST_STEPS, max(most * LAST_SHARE, 2)):
        return f"You have {left:g} replies left, this one included. {WRAP_UP}"
    if _is_short_of_time(turn):
        return f"Your time is nearly up. {WRAP_UP}"
    if _is_short_of_money(turn):
        return f"The cost cap leaves you only a few more replies. {WRAP_UP}"
    return ""


def _root_of(turn: Turn) -> RunRecord:
    """The outermost run. The inspector's draft of the next request has none that is stored."""
    return turn.tree.journal.conversation.runs.get(turn.tree.root, turn.run.record)


def _is_short_of_time(turn: Turn) -> bool:
    tree = turn.tree
    limit = tree.config.timeout
    root = _root_of(turn)
    used = tree.clock.seconds - root.forgiven.get("seconds", 0)
    return limit is not None and limit - used <= limit * LAST_SHARE


def _is_short_of_money(turn: Turn) -> bool:
    tree = turn.tree
    config = tree.config
    root = _root_of(turn)
    left = []
    if config.max_cost is not None:
        left.append(config.max_cost - root.spent + root.forgiven.get("cost", 0))
    if config.max_session_cost is not None:
        left.append(config.max_session_cost - tree.earlier_cost - root.spent)
    return bool(left) and min(left) <= LAST_STEPS * _step_cost(turn)


def _step_cost(turn: Turn) -> float:
    """The mean cost of this run's recent replies. Tokens stand in for an unknown price."""
    costs = []
    for message in turn.messages[max(turn.first, len(turn.messages) - RECENT_MESSAGES) :]:
        usage = message.usage
        if usage and usage.cost is not None:
            costs.append(usage.cost)
        elif usage:
            tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
            costs.append(tokens / TOKENS_PER_DOLLAR)
    return sum(costs) / max(len(costs), 1)
