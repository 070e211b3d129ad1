"""A job is known by its name and its source."""

import hashlib
from functools import lru_cache


@lru_cache(maxsize=4096)
def job_key(name: str, source: str) -> str:
    """The keys of all the jobs of one name start alike, and those of one source end alike."""
    return f"{digest(name)}-{digest(source)}"


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
