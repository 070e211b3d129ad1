"""Every public name, one a line. After adding one: python -m tests.support.surface > tests/stored/public_surface.txt"""

import dataclasses
import inspect

import click

import notif_router
from notif_router import testing
from notif_router.llm.parts.generation import Document, Part
from notif_router.routing.schema import RoutingFile
from notif_workers.cli import cli
from notif_workers.web.app import make_app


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
    for name, inner in command.commands.items() if isinstance(command, click.Group) else ():
        yield from _commands(inner, f"{path} {name}")


def surface():
    paths, schema = make_app(None, None).openapi()["paths"], RoutingFile.model_json_schema()
    sections = schema["$defs"] | {"file": schema}
    return {
        *_python(),
        *_commands(cli, "command"),
        *(f"http {method.upper()} {path}" for path in paths for method in paths[path]),
        *(f"routing {name}.{key}" for name, section in sections.items() for key in section["properties"]),
    }


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
