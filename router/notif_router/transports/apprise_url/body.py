"""The title and the body of a notice, inside one service's limits."""

import json
from functools import partial
from typing import Any

from notif_router.model.posts.notice import Notice
from notif_router.support.text import clip, shorten
from notif_router.transports import markdown, plain_text

# ntfy and Telegram take 4,096.
_LONGEST_BODY_BYTES = 4000
# Apprise sends JSON in which an accented letter takes six bytes, and ntfy takes 8,192 with the title.
_LONGEST_BODY_AS_JSON = 6400
_LONGEST_VALUES = (4000, 1200, 600, 100, 80, 60, 40, 20)
# What Apprise keeps free where the title counts towards the body's limit.
_BESIDE_A_TITLE = 16
_LEAST_BESIDE_A_LINK = 40


def title_and_body(notice: Notice, service: Any, *, minimal: bool) -> tuple[str, str]:
    """The title holds the cause. Where the service would cut it or has none, the body starts with it."""
    title, room = _inert(plain_text.title_of(notice)), service.body_maxlen
    heading = "" if len(title) <= service.title_maxlen else title
    title = clip(title, service.title_maxlen) if service.title_maxlen > 0 else ""
    if service.overflow_amalgamate_title:
        room -= len(title) + _BESIDE_A_TITLE

    mentions = " ".join(notice.mentions)
    # Long values are shortened first, so that a list loses none of its lines.
    for longest in _LONGEST_VALUES:
        if minimal and notice.markdown is None:
            text = notice.footer
        else:
            text = plain_text.text_of(notice, foreign=partial(_inert_within, longest), longest_block=longest)
        body = "\n\n".join(filter(None, [heading, mentions, text]))
        if _fits(body, room):
            return title, body
    return title, _cut_before_the_link(heading, body, notice.incident_link or "", room)


def _cut_before_the_link(heading: str, body: str, link: str, room: int) -> str:
    ending = f"\n{link}" if link and room - len(link) > _LEAST_BESIDE_A_LINK else ""
    if len(heading) >= room - len(ending):
        # The cause is at its end.
        return shorten(heading, room - len(ending)) + ending
    body = clip(body.replace(link, "") if link else body, room - len(ending))
    while not _fits(body + ending, room):
        body = clip(body, len(body) * 9 // 10)
    return body + ending


def _fits(body: str, room: int) -> bool:
    is_small = len(body.encode()) <= _LONGEST_BODY_BYTES and len(json.dumps(body)) <= _LONGEST_BODY_AS_JSON
    return is_small and len(body) <= room


def _inert_within(longest: int, text: str) -> str:
    return _inert(clip(text, longest))


def _inert(text: str) -> str:
    """Apprise escapes for a service that it knows to read HTML or Markdown, but it leaves mentions and links."""
    tamed = markdown.tamed(text, 2 * len(text) + 1)
    # A zero-width space keeps "[text](address)" from becoming a link that hides its address.
    return tamed.replace("](", "]\u200b(")
