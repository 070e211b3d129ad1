"""The routing file. The docstrings under the keys become the help that editors show."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from notif_router.limits import JOBS_OF_A_SOURCE
from notif_router.routing.jobs_schema import DeclaredJob, JobName
from notif_router.routing.llm_schema import Budget, Gateway, Telemetry
from notif_router.routing.matching import Match, compile_pattern
from notif_router.routing.on_call import Rota, Username, Usernames
from notif_router.routing.quiet_hours import Clock, Day, Span
from notif_router.routing.templates import Template
from notif_router.routing.values import (
    Address,
    AnyUrls,
    Blankable,
    ChannelName,
    ChannelNames,
    Count,
    Duration,
    Expandable,
    Flag,
    Language,
    Mentions,
    Name,
    Names,
    OneOrMore,
    Section,
    Severity,
    Switchable,
    TimeZone,
)
from notif_router.support.phrases import Phrase

_MOST_STEPS = 20
_MOST_BUDGETS = 100
_MOST_ROTAS = 20


def _not_empty(channels: tuple[str, ...]) -> tuple[str, ...]:
    if not channels:
        raise ValueError(Phrase('name at least one channel. To discard events, use a route with "drop": true.'))
    return channels


def _not_too_often(seconds: float) -> float:
    if seconds < 1:
        raise ValueError(Phrase('a step repeats once a second at most. Write a time such as "30m".'))
    return seconds


def _not_too_many(steps: tuple["Step", ...]) -> tuple["Step", ...]:
    if len(steps) > _MOST_STEPS:
        raise ValueError(Phrase("a rule has {count} steps at most", count=_MOST_STEPS))
    return steps


def _not_everything(match: dict[str, Any]) -> dict[str, Any]:
    if not match:
        raise ValueError(Phrase('any incident would hold the others. Name the cause, as in {"event": "db_down"}.'))
    return match


def _known_version(version: int) -> int:
    if version != 1:
        raise ValueError(Phrase("this release reads version 1. Upgrade notif-router, or write 1."))
    return version


def _valid_pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


class Threshold(Section):
    count: Count
    within: Duration = 3600.0


class Escalation(Section):
    after: Count
    """How many events it takes."""
    within: Duration = 3600.0
    mention: Switchable[Mentions] = None
    severity: Severity = "critical"
    channel: ChannelNames = ()
    """Where to say it. By default, the incident's own channel."""
    in_quiet_hours: Flag = False
    """Events that quiet hours hold count towards it, and it then goes out."""


class Step(Section):
    after: Duration
    """How long after the incident was first owed to its channel."""
    mention: Switchable[Mentions] = None
    channel: ChannelNames = ()
    """Where to say it. By default, the incident's own channel."""
    every: Switchable[Annotated[Duration, AfterValidator(_not_too_often)]] = None
    """Repeat it this often."""
    severity: Severity = "critical"
    """The least severity that it applies to."""

    @model_validator(mode="after")
    def _reaches_someone(self) -> Self:
        if not self.mention and not self.channel:
            raise ValueError(Phrase('a step needs a "mention", a "channel", or both'))
        return self


class Rule(Section):
    """What `defaults`, an event and a route may each set."""

    channel: Annotated[ChannelNames, AfterValidator(_not_empty)] = ("system-errors",)
    """A channel's name as it stands in its URL, or a list of them."""
    severity: Severity = "error"
    title: Blankable[Template] = None
    """A template for the post's first line."""
    text: Blankable[Template] = None
    """A Markdown template that replaces the message in the post."""
    mention: Switchable[Mentions] = None
    """Whom the first post pings."""
    runbook: Blankable[Template] = None
    """A link or a sentence that says what to do."""
    details: Flag = True
    """false posts no message, traceback or field values."""
    fold: Flag = True
    """Fold repeats into one incident. false: every event is its own post."""
    gather: Flag = True
    """Whether its incidents may join a group: one thread for the incidents that share a cause."""
    group_by: Blankable[Names] = None
    """Keys that replace the automatic fingerprint."""
    digest_every: Duration = 300.0
    """First wait before repeats are announced. It doubles each time, up to 4 h."""
    resolve_after: Duration = 3600.0
    """How long without an event before an incident goes quiet."""
    threshold: Switchable[Threshold] = None
    """Stay silent below it."""
    escalate: Switchable[Escalation] = None
    """Say once, louder, that it keeps happening."""
    quiet_hours: Switchable[OneOrMore[Span]] = None
    """Spans in which anything below critical is held."""
    unacknowledged: Switchable[Annotated[OneOrMore[Step], AfterValidator(_not_too_many)]] = None
    """Steps that are taken while nobody has acknowledged the incident."""

    def given(self) -> dict[str, Any]:
        """The keys of a rule that the file sets here."""
        return {key: getattr(self, key) for key in self.model_fields_set & Rule.model_fields.keys()}


class Route(Rule):
    name: Name | None = None
    match: Match = Field(default_factory=dict)
    """Every key must hold: event, source, severity, message, or a field."""
    drop: Flag = False
    """Discard the event. Earlier destinations are kept."""
    carry_on: Flag = Field(False, alias="continue")
    """Try later routes too. A route with none of "channel", "drop" and "continue" only sets keys, and always does."""

    @property
    def only_sets_keys(self) -> bool:
        return self.model_fields_set.isdisjoint(("channel", "drop", "carry_on"))

    @property
    def ends_search(self) -> bool:
        return self.drop or not (self.carry_on or self.only_sets_keys)


class Inhibit(Section):
    cause: Annotated[Match, AfterValidator(_not_everything)] = Field(alias="while")
    """While an incident that matches this is live…"""
    hold: Match
    """…the incidents that match this are not posted."""
    equal: Names = ()
    """Keys whose values must be the same in both."""


class Fallback(Section):
    channel: ChannelName
    after: Duration = 120.0
    """How long something must have been owed."""
    severity: Severity = "critical"
    """The least severity that is handed over."""


class Channel(Section):
    webhook_url: Address | None = None
    """This channel's own incoming webhook, best written as ${NAME}."""
    url: Address | None = None
    """A Mattermost server to post to as a bot."""
    token: Expandable | None = None
    team: Expandable | None = None
    apprise_url: AnyUrls = ()
    """Any URL that Apprise takes, or a list of them, each best written as ${NAME}."""
    json_url: Address | None = None
    """An address that is sent each notice as JSON, best written as ${NAME}."""
    secret: Expandable | None = None
    """Signs what is sent to `json_url`, as the Standard Webhooks specification says."""
    fallback: Switchable[Fallback] = None
    """Where what this channel cannot post goes as well."""
    ca_file: Expandable | None = None
    """The certificate of a private authority, in PEM form."""
    max_posts_per_minute: Blankable[Annotated[int, Field(ge=1)]] = 20
    """null lifts the rate limit."""
    buttons: Flag = False
    """Put Acknowledge, Silence and Resolve under each incident. Needs ROUTER_PUBLIC_URL."""

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        ways = [self.webhook_url, self.url or self.token, self.apprise_url, self.json_url]
        if sum(map(bool, ways)) > 1:
            raise ValueError(
                Phrase('give either "webhook_url", or "url" and "token" for a bot, or "apprise_url", or "json_url"')
            )
        if "apprise_url" in self.model_fields_set and not self.apprise_url:
            raise ValueError(Phrase('"apprise_url" is empty. Give a URL, or remove the key.'))
        if self.secret and not self.json_url:
            raise ValueError(Phrase('"secret" signs what is sent to "json_url", which this channel does not have'))
        return self


class Expectation(Section):
    """An event and the channels that it must reach. A file that fails one is not loaded."""

    name: Name | None = None
    event: Name
    message: str = ""
    source: str = "test"
    severity: Severity | None = None
    mode: str = "production"
    fields: dict[str, Any] = Field(default_factory=dict)
    expect: ChannelNames


class LinePattern(Section):
    regex: Annotated[str, AfterValidator(_valid_pattern)]
    """Named groups become fields; the one named `message` becomes the message."""
    event: Name = "workflow_error"
    severity: Severity | None = None
    fields: dict[str, Any] = Field(default_factory=dict)


class Watch(Section):
    docker: Annotated[str, Field(pattern=r"^\w[\w.-]*$")] | None = None
    file: Annotated[str, Field(min_length=1)] | None = None
    source: Name | None = None
    patterns: OneOrMore[LinePattern] = ()

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.docker is None) == (self.file is None):
            raise ValueError(Phrase('give either "docker" or "file"'))
        return self


class Recap(Section):
    channel: ChannelName
    day: Day = "mon"
    at: Clock = "08:00"
    """On the wall clock of the file's time zone."""


class RoutingFile(Section):
    version: Annotated[int, AfterValidator(_known_version)] = 1
    language: Language = "en"
    timezone: TimeZone = "UTC"
    defaults: Rule = Rule()
    events: dict[Name, Rule] = Field(default_factory=dict)
    routes: tuple[Route, ...] = ()
    """Tried in order. One that names a channel or drops ends the search, unless it has "continue"."""
    inhibit: OneOrMore[Inhibit] = ()
    """For causes that only you know: while one incident is live, others are held."""
    jobs: Annotated[dict[JobName, DeclaredJob], Field(max_length=JOBS_OF_A_SOURCE)] = Field(default_factory=dict)
    """What is expected of a job, by its name. One that has a schedule is noticed even if it never starts."""
    on_call: Annotated[dict[Username, Rota], Field(max_length=_MOST_ROTAS)] = Field(default_factory=dict)
    """Rotas. As a mention or a channel, @NAME is the person on call, and @NAME-next the one after."""
    operators: Usernames = ()
    """Mattermost users who may ask the bot for a link to the console."""
    channels: dict[ChannelName, Channel] = Field(default_factory=dict)
    tests: tuple[Expectation, ...] = ()
    watch: tuple[Watch, ...] = ()
    telemetry: Telemetry = Telemetry()
    recap: Recap | None = None
    """A weekly post about what failed most."""
    gateway: Gateway | None = None
    budgets: Annotated[OneOrMore[Budget], Field(max_length=_MOST_BUDGETS)] = ()
