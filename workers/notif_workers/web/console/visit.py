"""One request to the console: who is asking, in which language, and how a page is answered."""

import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, urlsplit

import jinja2
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse

from notif_router.locale import ENGLISH, LANGUAGES
from notif_router.model.events import as_text
from notif_router.notices.labels import job_state
from notif_router.notices.words import Words
from notif_router.operations.language import words_for
from notif_router.routing.schema import RoutingFile
from notif_router.store.routing.source import RoutingSource
from notif_router.support.display import web_address
from notif_router.support.phrases import Phrase
from notif_router.support.tokens import ADMIN, is_among, tokens
from notif_router.telemetry.budgets import amount_in_words
from notif_workers.web import access, login
from notif_workers.web.address import COMMAND, public_url
from notif_workers.web.bodies import read_body
from notif_workers.web.console import drawing

SESSION_COOKIE, LANGUAGE_COOKIE = "notif_router_session", "notif_router_language"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.i18n"],
    finalize=drawing.in_the_readers_language,
)
_TEMPLATES.globals |= {"amount": amount_in_words, "languages": drawing.LANGUAGES_BY_THEIR_OWN_NAMES}
_TEMPLATES.filters |= {
    "blocks": drawing.blocks,
    "span": drawing.span,
    "bars": drawing.bars,
    "sentence": drawing.with_code,
    "link": web_address,
    "text": as_text,
}


class RefusedError(Exception):
    def __init__(self, status: int, reason: str = "") -> None:
        self.status = status
        self.reason = reason


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.client = access.client(request)
        self.variables = access.variables(request)
        self.form: dict[str, str] = {}
        self.session = request.cookies.get(SESSION_COOKIE, "")
        self.claim = login.read_session(self.session, self.variables, self.client, self.operators)
        self.has_session = self.claim is not None
        bearer = request.headers.get("Authorization", "").partition(" ")[2].strip()
        self.has_token = is_among(bearer, tokens(self.variables, ADMIN))
        # Behind a proxy, the console may stand under a path.
        public = urlsplit(public_url(self.variables))
        self.base = public.path.rstrip("/")
        self._is_https = public.scheme == "https" and public.hostname == request.url.hostname

    @property
    def is_operator(self) -> bool:
        return self.has_session or self.has_token

    @property
    def author(self) -> str:
        """The admin token is shared, so it names nobody."""
        return (self.claim and self.claim.person) or "console"

    def operators(self) -> tuple[str, ...]:
        return self.file.operators

    @cached_property
    def file(self) -> RoutingFile:
        table = RoutingSource(self.client).table_or_none()
        return table.file if table else RoutingFile()

    @cached_property
    def words(self) -> Words:
        own = words_for(self.client)
        # Many browsers ask for English only because nobody has told them otherwise.
        asked = self.request.headers.get("Accept-Language", "")[:2].replace(ENGLISH, "")
        choices = self.request.query_params.get("lang"), self.request.cookies.get(LANGUAGE_COOKIE), asked
        return Words(next((it for it in choices if it and it in LANGUAGES), own.language), own.zone.key)

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        words, language, is_a_form = self.words, self.words.language, self.request.method == "POST"
        values |= {"words": words, "gettext": words, "ngettext": words.counted, "clock": drawing.Clock(words)}
        values |= {"base": self.base, "path": self.request.url.path, "is_logged_in": self.is_operator}
        values["person"] = self.claim.person if self.claim else ""
        query = {name: value for name, value in self.request.query_params.items() if name != "ticket"}
        # The address of a form cannot be opened again, so its answer links to the page that had the form.
        values["again"] = "" if not is_a_form else self.base + _page_of_form(self.request.url.path)
        values |= {"query": query, "once": os.urandom(8).hex(), "command": COMMAND, "job_state": job_state}
        values["csrf"] = login.form_tokens(self.session, self.variables)[0] if self.has_session else ""
        html = _TEMPLATES.get_template(f"{template}.html").render(values)
        if language == "fr":
            html = drawing.with_french_spacing(html)
        response = HTMLResponse(html.encode(errors="replace"), status, _HEADERS)
        if self.request.query_params.get("lang") == language:
            response.set_cookie(LANGUAGE_COOKIE, language, max_age=365 * 86400, httponly=True)
        return response

    def go_to(self, path: str) -> RedirectResponse:
        is_ours = path.startswith("/") and not path.startswith(("//", "/\\")) and path.isprintable()
        return RedirectResponse(self.base + (path if is_ours else "/"), 303, _HEADERS)

    def log_in(self, path: str, person: str = "") -> RedirectResponse:
        if self.claim and self.claim.person == person:
            # A new one would put the forms in the browser's other tabs out of date.
            return self.go_to(path)
        response, session = self.go_to(path), login.new_session(self.variables, person)
        response.set_cookie(SESSION_COOKIE, session, login.SESSION_SECONDS, httponly=True, secure=self._is_https)
        return response


def _page_of_form(path: str) -> str:
    first, second = [*path.strip("/").split("/"), ""][:2]
    if first == "incidents":
        return f"/incidents/{quote(second)}"
    return f"/{first}" if first in ("login", "jobs", "silences", "dead", "playground") else "/"


async def _with_form(visit: Visit) -> Visit:
    if visit.request.method == "POST":
        fields = parse_qsl((await read_body(visit.request)).decode(errors="replace"))
        # A browser sends each line break as CRLF, whatever was typed.
        visit.form = {name: value.replace("\r\n", "\n") for name, value in fields}
    return visit


async def _anyone(request: Request) -> Visit:
    return await _with_form(await run_in_threadpool(Visit, request))


async def _operator(request: Request) -> Visit:
    visit = await run_in_threadpool(Visit, request)
    if not visit.is_operator:
        raise RefusedError(401)
    await _with_form(visit)
    # A browser sends its cookie from any site's form, and never a bearer token.
    is_from_our_form = is_among(visit.form.get("csrf", ""), login.form_tokens(visit.session, visit.variables))
    if request.method == "POST" and not (visit.has_token or is_from_our_form):
        raise RefusedError(403, Phrase("This form is out of date. Go back, reload the page and try again."))
    return visit


Anyone = Annotated[Visit, Depends(_anyone)]
Operator = Annotated[Visit, Depends(_operator)]
