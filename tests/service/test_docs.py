"""The examples in the README and in docs/ run, and their links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import click
import pytest

from notif_router.routing.loading import load_bytes
from notif_workers.cli import cli
from tests.support.service import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(language):
    found = [
        (page.name, it)
        for page in PAGES
        for it in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    return [pytest.param(block, id=name) for name, block in found]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(service, provider, code):
    result = service.execute(sys.executable, "-c", code)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("text", blocks("json"))
def test_routing_examples_load_without_a_warning(text):
    assert load_bytes(text.encode(), Path("example.json")).warnings == []


def test_commands_in_examples_exist_and_take_their_flags():
    lines = [line for block in blocks("sh") for line in re.findall(r"(?m)notif-router (\w.*)$", block.values[0])]
    assert len(lines) > 10
    for line in lines:
        command, words = cli, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_parser(click.Context(command)).parse_args(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]


def test_the_architecture_names_every_package():
    text = (REPOSITORY / "docs/architecture.md").read_text("utf-8")
    packages = [path.parent.name for path in (REPOSITORY / "router/notif_router").glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in text] == []
