"""What the gateway sees of one request and its reply. It lives in memory, and only while the request does."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from notif_router import limits
from notif_router.llm.dialects.reader import LARGEST_REPLY, ReplyReader
from notif_router.llm.dialects.reply import parse_json
from notif_router.llm.dialects.request import CAP_KEYS, Asked, is_a_call, is_other_work, model_in
from notif_router.llm.judge import Verdict, judge_read, judge_unfinished
from notif_router.llm.reporting import DEADLINE_HEADER
from notif_router.llm.stalls import Progress
from notif_router.support.bounded_http import seconds_to_wait
from notif_router.support.compression import Unpacker, UnpackError
from notif_router.support.loose_json import as_dict
from notif_router.support.swallow import swallow

# It is never stored, so nobody can test a guess at a prompt against a hash.
_HASH_KEY = os.urandom(32)
# A client changes these between its tries of one request.
_MAY_VARY = frozenset((*CAP_KEYS, "stream", "stream_options", "user", "metadata", "prompt_cache_key"))
_FREE_OF_CHARGE = ("/cancel", "/count_tokens", "/input_tokens", ":countTokens", "/tokenize", "/api/show")


class Exchange:
    def __init__(self, source: str, host: str, path: str, headers: Mapping[str, str], method: str) -> None:
        self.source = source
        self.host = host
        self._is_read = is_a_call(method, path)
        self.is_a_call = self._is_read or is_other_work(method, path)
        # A path that we do not know may be paid for too.
        self.may_be_billed = method == "POST" and not path.endswith(_FREE_OF_CHARGE)
        # The `openai` and `anthropic` clients say how long they will wait.
        self.timeout = seconds_to_wait(
            headers.get("x-stainless-read-timeout") or headers.get("x-stainless-timeout", "")
        )
        self.deadline = seconds_to_wait(headers.get(DEADLINE_HEADER, ""))
        keys = (headers.get(name, "") for name in ("x-api-key", "api-key", "x-goog-api-key", "authorization"))
        self.api_key = next(filter(None, keys), "").rpartition(" ")[2]
        self.started_at = time.monotonic()
        self.sent = bytearray()
        self.status: int | None = None
        self.is_over = False
        self._path = path
        self._encoding = headers.get("content-encoding", "")
        self._reply_headers: Mapping[str, str] = {}
        self._reader = ReplyReader()
        self._unpacker: Unpacker | None = None
        self.progress = Progress(self._reader.reply)

    @property
    def is_done(self) -> bool:
        """A stream has sent its last event."""
        return self._reader.reply.is_done

    @property
    def can_stall(self) -> bool:
        """Only in a stream that is read can progress be seen."""
        kind = self._reply_headers.get("content-type", "")
        is_a_stream = self._reader.reply.is_stream or "event-stream" in kind or "ndjson" in kind or self._streams_a_list
        return self._is_read and is_a_stream and self._unpacker is not None and not self.is_over

    @property
    def _streams_a_list(self) -> bool:
        """Gemini does without `alt=sse`. It is read only at its end, so until then any data is progress."""
        return "streamGenerateContent" in self._path and "event-stream" not in self._reply_headers.get(
            "content-type", ""
        )

    @property
    def has_finished(self) -> bool:
        return bool(self._reader.reply.finish_reasons)

    @property
    def has_content(self) -> bool:
        reply = self._reader.reply
        return bool(reply.pieces or reply.tool_calls or reply.has_thought or reply.error)

    def request(self) -> dict[str, Any]:
        """Parsed anew each time, since a stream may last minutes and a parsed prompt is large."""
        try:
            body = Unpacker(self._encoding, limits.GATEWAY_REQUEST_BYTES).feed(bytes(self.sent))
        except UnpackError:
            return {}
        request = as_dict(parse_json(body.decode(errors="replace")))
        return request | {"model": model} if (model := model_in(self._path)) else request

    @cached_property
    def identity(self) -> bytes:
        """The same for two tries of one request."""
        request = {key: value for key, value in self.request().items() if key not in _MAY_VARY}
        text = json.dumps([self.source, self.host, self._path, request], sort_keys=True)
        return hashlib.blake2b(text.encode(), key=_HASH_KEY, digest_size=16).digest()

    def begin_reply(self, status: int, headers: Mapping[str, str]) -> None:
        self.status, self._reply_headers = status, headers
        try:
            self._unpacker = Unpacker(headers.get("content-encoding", ""), 8 * LARGEST_REPLY)
        except UnpackError:
            self._unpacker = None

    def take(self, chunk: bytes) -> None:
        if not self._is_read:
            self.progress.at = time.monotonic()
            return
        if self._unpacker is None or self.is_over:
            return
        with swallow("reading a reply") as reading:
            try:
                self._reader.feed(self._unpacker.feed(chunk))
            except UnpackError:
                self._unpacker = None
        if self._streams_a_list and chunk.strip():
            self.progress.at, self.progress.has_begun = time.monotonic(), True
        self.progress.note()
        if reading.error:
            self._unpacker = None

    def verdict(self, asked: Asked, *, is_whole: bool) -> Verdict:
        """A reply that could not be read is judged by its status alone."""
        can_be_read = self._is_read and self._unpacker is not None and not self._reader.is_too_large
        judging = judge_read if is_whole and can_be_read else judge_unfinished
        return judging(self.status or 0, self._reply_headers, self._reader, asked)
