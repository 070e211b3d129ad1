from typing import Any


class AttributeDict(dict[str, Any]):
    """Plain JSON data whose keys also read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None
