"""Short names for texts. Many are stored, so the way in which one is made may not change."""

import hashlib
from functools import lru_cache


def digest(text: str, size: int = 8) -> str:
    """`size` is in bytes."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()


@lru_cache(maxsize=4096)
def job_key(name: str, source: str) -> str:
    """The keys of all the jobs of one name start alike, and those of one source end alike."""
    return f"{half_of_a_job_key(name)}-{half_of_a_job_key(source)}"


def half_of_a_job_key(name_or_source: str) -> str:
    return digest(name_or_source, 6)
