"""Every public name that the manual shows.

After adding one: python -m tests.support.surface > tests/stored/public_surface.txt
"""

import dataclasses
import inspect
import re

import click

import notif_router
from notif_router import testing
from notif_router.llm.parts.generation import Document, Part
from notif_router.routing.schema import RoutingFile
from notif_workers.cli import cli
from notif_workers.web.app import make_app
from tests.support.service import REPOSITORY

_MANUAL = "".join(path.read_text("utf-8") for path in (REPOSITORY / "README.md", *(REPOSITORY / "docs").rglob("*.md")))
_SOURCE = "".join(
    path.read_text("utf-8") for root in ("router", "workers") for path in (REPOSITORY / root).rglob("*.py")
)


def _python():
    public = [(name, getattr(module, name)) for module in (notif_router, testing) for name in module.__all__]
    for name, thing in [*public, ("Document", Document), ("Part", Part)]:
        yield f"python {name}"
        if dataclasses.is_dataclass(thing):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(thing))
            continue
        for place, it in enumerate(inspect.signature(thing).parameters.values()):
            position = f" at {place}" if it.kind == it.POSITIONAL_OR_KEYWORD else ""
            stars = {it.VAR_POSITIONAL: "*", it.VAR_KEYWORD: "**"}.get(it.kind)
            yield f"python {name}({stars or it.name}{position}{'' if it.default is it.empty else f' = {it.default!r}'})"


def _commands(command, path):
    yield path
    for parameter in command.params:
        if not getattr(parameter, "hidden", False):
            yield from (f"{path} {name}" for name in parameter.opts)
    for name, inner in commands_of(command).items():
        yield from _commands(inner, f"{path} {name}")


def commands_of(group):
    names = group.list_commands(None) if isinstance(group, click.Group) else ()
    return {name: group.get_command(None, name) for name in names}


def _is_shown(entry):
    if entry.startswith("http"):
        return re.sub(r"/?\{.*", "", entry.split()[-1]) in _MANUAL
    words = re.findall(r"[\w-]+", re.sub(r" at \d+| = .*", "", entry))[1:]
    return all(
        re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", _MANUAL) for word in words[entry.startswith("routing") :]
    )


def surface():
    paths, schema = make_app(None, None).openapi()["paths"], RoutingFile.model_json_schema()
    sections = schema["$defs"] | {"file": schema}
    entries = {
        *(f"setting {name}" for name in re.findall(r"\bROUTER_[A-Z_]+[A-Z]\b", _SOURCE)),
        *_python(),
        *_commands(cli, "command"),
        *(f"http {method.upper()} {path}" for path in paths for method in paths[path]),
        *(f"routing {name}.{key}" for name, section in sections.items() for key in section["properties"]),
    }
    return set(filter(_is_shown, entries))


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
