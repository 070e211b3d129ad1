"""Unpack a body as its bytes come, without ever holding more than a limit."""

import sys
import zlib
from collections.abc import Callable

from notif_router.support.phrases import Phrase

# zlib then takes a gzip header as well as its own.
_ANY_HEADER = 32 + zlib.MAX_WBITS


class UnpackError(Exception):
    """The message says why the body cannot be unpacked."""


class TooLargeError(UnpackError):
    pass


class Unpacker:
    """`encoding` is the value of Content-Encoding. Every method raises UnpackError."""

    def __init__(self, encoding: str, limit: int) -> None:
        self._encoding = encoding.strip().lower()
        self._room = limit
        self._unpack: Callable[[bytes, int], bytes]
        self._errors: type[Exception] = zlib.error
        if self._encoding in ("", "identity"):
            self._unpack = lambda chunk, _most: chunk
        elif self._encoding in ("gzip", "x-gzip", "deflate"):
            self._unpack = zlib.decompressobj(_ANY_HEADER).decompress
        elif self._encoding == "br":
            import brotli

            process, self._errors = brotli.Decompressor().process, brotli.error
            self._unpack = lambda chunk, most: process(chunk, output_buffer_limit=most)
        elif self._encoding == "zstd":
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
            self._unpack, self._errors = zstd.ZstdDecompressor().decompress, zstd.ZstdError
        else:
            raise UnpackError(Phrase("its Content-Encoding is none of gzip, deflate, br and zstd"))

    def feed(self, chunk: bytes) -> bytes:
        try:
            unpacked: bytes = self._unpack(chunk, self._room + 1)
        except (self._errors, EOFError):
            raise UnpackError(Phrase("it is not valid {encoding}", encoding=self._encoding)) from None
        if len(unpacked) > self._room:
            raise TooLargeError(Phrase("it is too large once unpacked"))
        self._room -= len(unpacked)
        return unpacked
