"""The base of every stored record. It keeps the keys that another release wrote and this one does not know."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import ConfigDict, Field

# The codec puts what stands under this key back beside the known keys. No event holds it: producers replace NUL.
UNKNOWN_KEYS = "\0unknown"
VERSION_KEY = "v"


@dataclass(frozen=True)
class Record:
    __pydantic_config__ = ConfigDict(extra="allow")

    unknown_keys: Annotated[dict[str, Any], Field(serialization_alias=UNKNOWN_KEYS)] = field(
        default_factory=dict, kw_only=True, compare=False, repr=False
    )

    def __post_init__(self) -> None:
        # pydantic leaves unknown keys as attributes, which a copy would lose. So they are moved into a field.
        attributes = vars(self)
        attributes.pop(VERSION_KEY, None)
        if len(attributes) == len(self.__dataclass_fields__):
            return
        for name in attributes.keys() - self.__dataclass_fields__.keys():
            self.unknown_keys[name] = attributes.pop(name)
