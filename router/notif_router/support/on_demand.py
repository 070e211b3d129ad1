"""Records that are read when they are first needed."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class OnDemand(Generic[K, V]):
    def __init__(self, read: Callable[[Collection[K]], Mapping[K, V]]) -> None:
        self.known: dict[K, V | None] = {}
        self._read = read

    def read_ahead(self, keys: Iterable[K]) -> None:
        """It only saves round trips. No rule depends on it."""
        if unread := [key for key in dict.fromkeys(keys) if key not in self.known]:
            self.known |= dict.fromkeys(unread)
            self.known.update(self._read(unread))

    def get(self, key: K) -> V | None:
        if key not in self.known:
            self.read_ahead([key])
        return self.known[key]

    def get_or(self, key: K, default: V) -> V:
        value = self.get(key)
        return default if value is None else value

    def existing(self, keys: Collection[K]) -> list[V]:
        self.read_ahead(keys)
        return [value for key in keys if (value := self.known[key]) is not None]
