"""Every public name, one a line. After adding one: python -m tests.support.surface > tests/stored/public_surface.txt"""

import dataclasses
import inspect
import re
from pathlib import Path

import click

import notif_router
from notif_router import testing
from notif_router.llm.parts.generation import Document, Part
from notif_router.routing.schema import RoutingFile
from notif_workers.cli import cli
from notif_workers.web import administering
from notif_workers.web.app import make_app
from notif_workers.web.console import (
    dead_pages,
    entrance,
    incident_pages,
    linked,
    playground,
    report_pages,
    silence_pages,
)

_SOURCES = [path for root in ("router", "workers") for path in (Path(__file__).parents[2] / root).rglob("*.py")]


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
    # Posts that are already in Mattermost hold links to these.
    pages = (entrance, incident_pages, silence_pages, report_pages, playground, dead_pages, linked)
    routers = (administering.signed, *(module.router for module in pages))
    outside_the_schema = [route for router in routers for route in router.routes]
    settings = re.findall(r"ROUTER_[A-Z_]+[A-Z]", "".join(path.read_text("utf-8") for path in _SOURCES))
    return {
        *(f"http {method} {route.path}" for route in outside_the_schema for method in route.methods),
        *(f"setting {name}" for name in settings),
        *_python(),
        *_commands(cli, "command"),
        *(f"http {method.upper()} {path}" for path in paths for method in paths[path]),
        *(f"routing {name}.{key}" for name, section in sections.items() for key in section["properties"]),
    }


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
