"""Spans end before their parent, and may come in an earlier request. What they say waits here for it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from notif_router import limits
from notif_router.sources import Arguments

# A trace's id, and a span's.
Parent = tuple[bytes, bytes]
_MOST_NODES, _MOST_MODELS = 100, 10


class Fault(NamedTuple):
    error_type: str
    message: str
    # The span, or the n8n node, in which it was raised.
    step: str
    # Stands for the message as it was sent, which its parents repeat.
    digest: str


class Node(NamedTuple):
    name: str
    type: str
    items: int | None


class ChildFailure(NamedTuple):
    """Of an n8n workflow that another has called."""

    event: Arguments
    told_as: str
    digest: str


@dataclass
class Below:
    """All that is kept of the spans under one parent."""

    spans: int = 0
    # In the order in which they first ran, and the one that ran last.
    nodes: dict[str, Node] = field(default_factory=dict)
    last_node: Node | None = None
    # By model: calls, input tokens and output tokens.
    usage: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    fault: Fault | None = None
    child_failure: ChildFailure | None = None

    def add_node(self, node: Node) -> None:
        if node.name in self.nodes or len(self.nodes) < _MOST_NODES:
            self.nodes[node.name] = self.last_node = node

    def add_calls(self, model: str, used: tuple[int, int, int]) -> None:
        if model not in self.usage and len(self.usage) >= _MOST_MODELS:
            model = "unknown"
        calls, taken, given = self.usage.get(model, (0, 0, 0))
        self.usage[model] = calls + used[0], taken + used[1], given + used[2]


class Waiting:
    """Past a bound the oldest is dropped. Its run is still reported, with less."""

    def __init__(self) -> None:
        self._by_source: dict[str, dict[Parent, Below]] = {}
        self._size = 0

    def take(self, source: str, parent: Parent) -> Below:
        below = self._by_source.get(source, {}).pop(parent, None)
        self._size -= below is not None
        return below or Below()

    def under(self, source: str, parent: Parent) -> Below:
        own = self._by_source.setdefault(source, {})
        if parent not in own:
            if len(own) >= limits.WAITING_SPANS_OF_A_SOURCE:
                self.take(source, next(iter(own)))
            elif self._size >= limits.WAITING_SPANS:
                largest = max(self._by_source, key=lambda name: len(self._by_source[name]))
                self.take(largest, next(iter(self._by_source[largest])))
            own[parent] = Below()
            self._size += 1
        return own[parent]
