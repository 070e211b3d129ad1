"""The commands, links and packages that the docs name exist."""

import re
import shlex

import click
import pytest

from notif_workers.cli import cli
from notif_workers.gateway import address as gateway_address
from notif_workers.web import address as web_address
from tests.service.docs.test_examples import PAGES, blocks
from tests.support.service import REPOSITORY


def test_commands_in_examples_exist_and_take_their_flags():
    lines = [line for _, block in blocks("sh") for line in re.findall(r"(?m)notif-router (\w.*)$", block)]
    assert len(lines) > 10
    for line in lines:
        command, words = cli, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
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


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml"])
def test_a_container_listens_where_others_can_reach_it(name):
    text = (REPOSITORY / "integrations/deployment" / name).read_text("utf-8")
    variables = dict(re.findall(r"(ROUTER_\w+)(?:=|: )(\S+)", text))
    addresses = [web_address.listen_address(variables), gateway_address.listen_address(variables)]
    opened = " ".join(re.findall(r"(?m)^EXPOSE .*|(?<=127.0.0.1:)\d+:\d+", text))
    assert [(host, str(port) in opened) for host, port in addresses] == [("0.0.0.0", True)] * 2
