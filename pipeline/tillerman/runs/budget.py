"""One cost limit for several conversations."""

from tillerman.store.conversation import Conversation


class Budget:
    """`settled` is what the conversations that are not running have spent."""

    def __init__(self, dollars: float | None) -> None:
        self.dollars = dollars
        self.settled = 0.0
        self.running: dict[str, Conversation] = {}

    @property
    def is_spent(self) -> bool:
        spent = self.settled + sum(each.spent() for each in self.running.values())
        return self.dollars is not None and spent >= self.dollars

    @property
    def reason(self) -> str:
        return f"The inputs together have reached their cost cap of ${self.dollars or 0:g}."
