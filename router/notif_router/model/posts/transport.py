"""A transport is how one service takes a notice. A new receiver implements `Transport`, and nothing more."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Protocol

from notif_router.model.finding import Finding
from notif_router.model.posts.channel import Leftover, Message
from notif_router.model.posts.notice import Notice


class DeliveryError(Exception):
    """A post did not go out. The words never hold a token or a hook's id."""

    def __init__(
        self,
        cause: str,
        mend: str = "",
        *,
        blocked: bool = False,
        may_be_the_post: bool = False,
        may_have_arrived: bool = False,
        retry_after: float = 0,
        answer: str = "",
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.mend = mend
        # Waiting will not help: someone must change a setting.
        self.blocked = blocked
        # The service answers the same way to a post whose content it refuses.
        self.may_be_the_post = may_be_the_post
        self.may_have_arrived = may_have_arrived
        self.retry_after = retry_after
        # The service's own words, without our guess at what they mean.
        self.answer = answer or cause


class SomeMissedError(DeliveryError):
    """Some of the channel's recipients have the post, and must not get it twice."""

    def __init__(self, leftovers: list[Leftover]) -> None:
        super().__init__(leftovers[0].summary, Leftover.MEND)
        self.leftovers = leftovers


class RootGoneError(Exception):
    """Someone deleted the post that was to be edited or replied to."""


class Threads(Protocol):
    """What a service can do besides posting. Each method raises DeliveryError."""

    @property
    def own_name(self) -> str | None:
        """By which people address it, where it listens."""

    def edit(self, post_id: str, notice: Notice, *, key: str) -> bool:
        """False when the service will not let this post be edited."""

    def find(self, key: str, since: float) -> list[str]:
        """The ids of the posts made for `key`, oldest first."""

    def delete(self, post_id: str) -> None: ...


class Transport(ABC):
    # The service, as messages to the operator name it.
    name: str
    # Set where the service can reply, edit and find a post.
    threads: Threads | None = None
    # False when its settings are missing or wrong, so that every call fails.
    is_set_up = True
    # True for the terminal, which stands in while there is no receiver.
    is_stand_in = False
    # True for a program, which must learn of every incident's end. People without threads hear only of loud ones.
    hears_every_closing = False
    # True where `check` asks the service itself, and does not only read the settings.
    checks_the_server = False

    @abstractmethod
    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> str | None:
        """Gives the post's id where there is one. Raises DeliveryError.

        `key` is the same at each attempt. `minimal` asks for the plainest form, after the full one was refused.
        """

    @abstractmethod
    def check(self) -> str:
        """Prove as much as possible without posting, and say what. Raises DeliveryError."""

    def send_again(self, message: Message) -> None:  # noqa: B027
        """For a transport that raises SomeMissedError. Raises DeliveryError."""

    def check_mentions(self, mentions: Sequence[str]) -> list[Finding]:
        """Those that would ping nobody, as far as the service can tell. Raises DeliveryError."""
        return []

    @contextmanager
    def before_each_request(self, callback: Callable[[], None]) -> Iterator[None]:
        """For a transport that makes several requests in one call: the callback renews the channel's lease."""
        self._callbacks.append(callback)
        try:
            yield
        finally:
            self._callbacks.remove(callback)

    @cached_property
    def _callbacks(self) -> list[Callable[[], None]]:
        return []
