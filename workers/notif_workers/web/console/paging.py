"""Long lists, a page at a time."""

import math
from typing import NamedTuple

PAGE_SIZE = 25


class Paging(NamedTuple):
    page: int
    pages: int
    total: int

    @property
    def skipped(self) -> int:
        return (self.page - 1) * PAGE_SIZE


def page_number(asked: str) -> int:
    return max(1, int(asked)) if asked.isascii() and asked.isdecimal() and len(asked) < 7 else 1


def paging_of(asked: str, total: int) -> Paging:
    """A page past the end gives the last one."""
    pages = math.ceil(total / PAGE_SIZE)
    return Paging(max(1, min(page_number(asked), pages)), pages, total)
