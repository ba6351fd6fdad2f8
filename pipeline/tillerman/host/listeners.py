"""Change notifications without Qt."""

from collections.abc import Callable
from typing import Generic, ParamSpec

P = ParamSpec("P")


class Listeners(Generic[P]):
    """A list of callbacks. Calling it calls them all."""

    def __init__(self) -> None:
        self.all: list[Callable[P, object]] = []

    def add(self, listener: Callable[P, object]) -> Callable[[], None]:
        """Add a listener, and return the function that removes it."""
        self.all.append(listener)
        return lambda: self.all.remove(listener)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in self.all[:]:
            listener(*args, **kwargs)
