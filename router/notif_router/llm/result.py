"""What a call gives back: the same shape for failure and success (rule E3)."""

from dataclasses import dataclass, field
from typing import Any, Self

from notif_router.producer.attribute_dict import AttributeDict
from notif_router.producer.reported import mark_reported
from notif_router.support.phrases import plain


@dataclass(frozen=True)
class CallError:
    kind: str
    message: str
    status: int | None = None
    # Whether the very same request may succeed shortly.
    retryable: bool = False

    def in_plain_text(self) -> "CallError":
        return CallError(self.kind, plain(self.message), self.status, self.retryable)


class ToldError(CallError):
    """The team hears of it another way: from the gateway, from a budget, or as a stream that had stalled."""

    @classmethod
    def of(cls, error: CallError) -> Self:
        return cls(**vars(error))


class CallFailedError(Exception):
    """Raised by `raise_for_error()`. The failure has been reported already, so no handler reports it again."""

    def __init__(self, error: CallError) -> None:
        super().__init__(error)
        self.error = error
        mark_reported(self, for_good=True)

    def __str__(self) -> str:
        return f"{self.error.kind}: {self.error.message}"


@dataclass(frozen=True)
class CallResult:
    success: bool
    content: str | None
    # `prompt_tokens`, `completion_tokens`, `total_tokens` and `cost`, as keys or as attributes.
    usage: AttributeDict | None
    error: CallError | None
    # In OpenAI's shape, so that they can be sent back in the next request.
    tool_calls: list[AttributeDict] = field(default_factory=list)
    accepted: bool = False
    model: str = ""
    latency_ms: int = 0
    attempts: int = 0
    # The assistant's turn as the provider wants it back, with its reasoning. None on failure.
    message: AttributeDict | None = None

    def raise_for_error(self) -> Self:
        if self.error:
            raise CallFailedError(self.error)
        return self


class Answer(str):
    """What a callback is given: the text itself, which also has the attributes of its record, such as `content`."""

    _record: object

    @classmethod
    def of(cls, text: str | None, record: object) -> Self:
        answer = cls(text or "")
        answer._record = record
        return answer

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._record, name)
