"""Commands for producers that are not on this machine's Python."""

import json
import os
import sys
from typing import Any
from urllib.parse import quote

import click

from notif_router import settings
from notif_workers.cli.common import environment, json_option, report
from notif_workers.cli.n8n_handler import error_workflow
from notif_workers.cli.sender_snippets import SENDER_SNIPPETS

_FROM_A_CONTAINER = """\
In a container, 127.0.0.1 is the container itself. Set ROUTER_LISTEN to the Docker bridge's address (often
172.17.0.1:8070), give the container the extra host host.docker.internal:host-gateway, and use that name instead."""

_WATCH_BY_DOCKER = 'For an agent in a container: "watch": [{{"docker": "CONTAINER", "source": {source}}}]'
_WATCH_BY_MOUNT = "For an agent in a container, mount its logs folder where the router can read it."

_GATEWAY = """\
In {source}, replace the base URL {base} with this one. Its API key stays as it is.

{url}

Hermes         model.base_url in config.yaml, with `provider: custom`
n8n            Base URL, in the OpenAI or Anthropic credential
Most others    OPENAI_BASE_URL or ANTHROPIC_BASE_URL"""

_SNIPPETS = {
    "n8n": """\
1. In n8n, make a Header Auth credential called notif-router:
     Name   Authorization
     Value  Bearer {token}
2. Paste this onto the canvas of a new workflow called error_handler, choose that credential, and publish it:

{workflow}

3. In each production workflow's settings, choose error_handler as the Error Workflow.
   In error_handler's own settings, "This workflow can be called by" must allow them, or n8n skips it in silence.
   A run by hand alerts nobody, so test with a published workflow. `notif-router lint-n8n` checks your exports.
4. To hear also of a workflow that stops, finds nothing or times out, run `notif-router connect otlp --source n8n`.
   `notif-router jobs` then shows every workflow's runs.""",
    "hermes": """\
Watch the agent's log, which shows every way that a turn ends badly. In the routing file:

"watch": [{{"file": "~/.hermes/logs/agent.log", "source": {source}}}]

{in_a_container}

If its log is out of reach, a Hermes later than 0.19 can send failed LLM calls through a hook. Truncations, freezes and
empty replies reach no hook. In the agent's environment:

ROUTER_TOKEN={token}

In its config.yaml:

hooks:
  outbound:
    - url: {url}/v1/hermes/{source_in_url}
      events: [api_request_error]
      secret_env: ROUTER_TOKEN""",
    "cron": """\
With crontab -e. This alerts when the job fails, and when it has not run for a day:

0 3 * * * {variable} {command} run --name backup --every 1d -- /path/to/backup.sh

`notif-router jobs` then shows its runs.

From a machine without notif-router, once ROUTER_PUBLIC_URL is an address that it can reach:

0 3 * * * /path/to/backup.sh && curl -fsS -X POST -H 'Authorization: Bearer {token}' \
'{url}/v1/heartbeats/backup?every=1d'""",
    "python": """\
from notif_router import emit

emit("workflow_error", "The export failed", workflow="export")

On this machine and as this user, set {variable} unless that is the default. Anywhere else:

ROUTER_URL={url}
ROUTER_TOKEN={token}""",
}


@click.command()
@click.argument("kind", type=click.Choice([*_SNIPPETS, "llm", *SENDER_SNIPPETS], case_sensitive=False))
@click.option("--source", help="The name under which that tool reports.")
@click.option("--upstream", help="For llm: one of the routing file's gateway.upstreams.")
@click.option("--new-key", is_flag=True, help="End that source's key, and print its new one.")
@json_option
def connect(kind: str, source: str | None, upstream: str | None, new_key: bool) -> None:
    """Print what to paste into another tool. It holds a secret."""
    from notif_router.support import tokens
    from notif_workers.web.address import NEEDS_THE_EXTRA, is_installed

    if settings.setting("ROUTER_URL"):
        raise click.ClickException("ROUTER_URL is set, so the router is elsewhere. Run `connect` on its machine.")
    if kind != "llm" and not is_installed():
        click.echo(f"Warning: nothing will answer over HTTP, since {NEEDS_THE_EXTRA}", err=True)
    tokens.generate_missing(environment())
    data = _snippet(kind, source, upstream)
    if new_key:
        # Only now, so that a mistake in the command ends no key.
        _renew_key(kind, data.get("source"))
        data = _snippet(kind, source, upstream)
    report(data, lambda _: click.echo(data["text"]))


def _snippet(kind: str, source: str | None, upstream: str | None) -> dict[str, Any]:
    if kind == "llm":
        return _through_the_gateway(source, upstream)
    return _for_a_sender(kind, source) if kind in SENDER_SNIPPETS else _for_a_producer(kind, source)


def _renew_key(kind: str, source: str | None) -> None:
    from notif_router.support import tokens

    if source is None:
        raise click.UsageError(f"{kind} has no key of its own, since it uses ROUTER_TOKEN. Change that token instead.")
    line = tokens.renew_key(source)
    name, _, salt = line.partition("=")
    if environment().current().get(name) != salt:
        raise click.ClickException(f"the old key still works, since {name} is set elsewhere too. There, write {line}")
    click.echo(f"The old key of {source} has ended. Set up each tool that reports as {source} again.", err=True)
    click.echo(f"A web or gateway process with another ROUTER_HOME needs this in its .env: {line}\n", err=True)


def _for_a_producer(kind: str, source: str | None) -> dict[str, Any]:
    import shlex
    import shutil

    from notif_router.support import tokens
    from notif_workers.web.address import public_url

    variables = environment().current()
    url, token = public_url(variables), tokens.tokens(variables, tokens.SEND)[0]
    name = "ROUTER_REDIS_URL" if settings.setting("ROUTER_REDIS_URL") else "ROUTER_HOME"
    agent = _source_name(kind if source is None else source)
    in_a_container = _WATCH_BY_DOCKER if shutil.which("docker") else _WATCH_BY_MOUNT
    text = _SNIPPETS[kind].format(
        source=json.dumps(agent),
        source_in_url=quote(agent, safe=""),
        url=url,
        token=token,
        in_a_container=in_a_container.format(source=json.dumps(agent)),
        workflow=json.dumps(error_workflow(url)),
        variable=f"{name}={shlex.quote(settings.setting('ROUTER_REDIS_URL') or settings.home())}".replace("%", "\\%"),
        command=shlex.quote(os.path.abspath(sys.argv[0])),
    )
    if "//127." in url and kind != "cron":
        text += f"\n\n{_FROM_A_CONTAINER}"
    return {"kind": kind, "url": url, "token": token, "text": text}


def _for_a_sender(kind: str, source: str | None) -> dict[str, Any]:
    from notif_router.intake.senders import source_in_url
    from notif_router.support import tokens
    from notif_workers.web.address import public_url

    source, variables = _source_name(kind if source is None else source), environment().current()
    key = tokens.source_keys(variables, source)[0]
    place = f"{public_url(variables)}/v1/in/{kind}/{source_in_url(source)}"
    if kind == "sentry":
        # A DSN has the key as its user, and ends with a project's number.
        url = place.replace("://", f"://{key}@", 1) + "/1"
    else:
        url = f"{place}/{key}"
    text = SENDER_SNIPPETS[kind].format(url=url)
    if "//127." in place:
        text += f"\n\n{_FROM_A_CONTAINER}"
    return {"kind": kind, "source": source, "url": url, "text": text}


def _through_the_gateway(source: str | None, upstream: str | None) -> dict[str, Any]:
    from notif_router.routing import loading
    from notif_workers.gateway import address

    source = _source_name(source)
    gateway = loading.load(loading.routing_file_path()).table.file.gateway
    names = list(gateway.upstreams) if gateway else []
    if gateway is None or not names:
        example = '"gateway": {"upstreams": {"deepseek": "https://api.deepseek.com"}}'
        raise click.ClickException(f"the routing file has no upstream. Add one, such as: {example}")
    upstream = upstream or (names[0] if len(names) == 1 else None)
    if upstream not in names or upstream is None:
        raise click.BadParameter(f"choose one of: {', '.join(names)}", param_hint="--upstream")
    if not address.is_installed():
        click.echo(f"Warning: nothing will answer, since {address.NEEDS_THE_EXTRA}", err=True)
    url = address.url_for(environment().current(), upstream, source)
    text = _GATEWAY.format(source=source, url=url, base=gateway.upstreams[upstream])
    if "//127." in url:
        text += "\n\n" + _FROM_A_CONTAINER.replace("ROUTER_LISTEN", address.LISTEN).replace("8070", "8071")
    return {"kind": "llm", "source": source, "upstream": upstream, "url": url, "text": text}


def _source_name(given: str | None) -> str:
    """As its events will carry it."""
    from notif_router.producer.envelope import label

    name = label(given, 100)
    # A client would resolve such a part of a URL away.
    if not name.strip("."):
        raise click.UsageError("name the tool with --source, such as --source hermes-perso")
    return name
