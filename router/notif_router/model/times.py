"""A time as a producer has written it."""

from typing import Annotated

from pydantic import AfterValidator, Field

# The year 5138. JavaScript's Date.now() is above it, and so are times in microseconds and in nanoseconds.
_LATEST = 1e11


def _in_seconds(moment: float) -> float:
    while moment >= _LATEST:
        moment /= 1000
    return moment


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), AfterValidator(_in_seconds)]
