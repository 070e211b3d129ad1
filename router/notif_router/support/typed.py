"""The value of a field that someone has typed as key=value."""

import json
import re
from typing import Any


def typed(value: str) -> Any:
    """JSON where reading it as such loses nothing: 429 and 12.5 are numbers, while 007 and 1.10 stay text."""
    try:
        parsed = json.loads(value)
    except (ValueError, RecursionError):
        return value
    if isinstance(parsed, float):
        return parsed if repr(parsed) == value and not parsed.is_integer() else value
    return parsed if isinstance(parsed, dict | list) or re.fullmatch(r"true|false|-?[1-9]\d*|0", value) else value
