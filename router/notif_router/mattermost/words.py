"""Everything that a post says in its own words, in English and in French."""

from datetime import datetime
from zoneinfo import ZoneInfo

from notif_router.support.durations import format_duration

_PHRASES = {
    "llm_error": ("LLM call failed in {source}", "Échec d’un appel LLM dans {source}"),
    "workflow_error": ("Workflow failed in {source}", "Échec d’un workflow dans {source}"),
    "named_workflow_error": ("{workflow} failed in {source}", "Échec de {workflow} dans {source}"),
    "other_event": ("{event} in {source}", "{event} dans {source}"),
    "colon": (": ", " : "),
    "info": ("Info", "Info"),
    "warning": ("Warning", "Avertissement"),
    "error": ("Error", "Erreur"),
    "critical": ("Critical", "Critique"),
    "no_details": ("Details are not posted in this channel.", "Les détails ne sont pas publiés dans ce canal."),
    "no_message": ("No message was given.", "Aucun message n’a été fourni."),
    "undeclared": (
        "This event is undeclared: the routing file does not list it.",
        "Cet événement est non déclaré : le fichier de routage ne le liste pas.",
    ),
    "late": ("This happened {age} ago.", "Cela s’est produit il y a {age}."),
    "back_again": ("Back again", "De retour"),
    "last_time": ("Last seen {age} before this (×{count}).", "Vu pour la dernière fois {age} plus tôt (×{count})."),
    "crowded": (
        "Too many incidents are open, so this one gathers different faults. The first is shown.",
        "Trop d’incidents sont ouverts : celui-ci regroupe des pannes différentes. La première est affichée.",
    ),
    "escalation": ("Keeps happening", "Se répète"),
    "digest": ("Still happening", "Toujours en cours"),
    "closing": ("Resolved", "Résolu"),
    "tally": ("**{count} times** from {first} to {last}.", "**{count} fois** de {first} à {last}."),
    "once": ("Once, at {first}.", "Une fois, à {first}."),
    "more": ("{more} more since the last post.", "{more} de plus depuis le dernier message."),
    "acknowledged": ("Acknowledged by {by}.", "Pris en charge par {by}."),
    "resolved_by": ("Resolved by {by}.", "Résolu par {by}."),
    "resolved": ("Resolved: quiet for {quiet}.", "Résolu : plus rien depuis {quiet}."),
    "recovered": ("Recovered: its calls succeed again.", "Rétabli : ses appels réussissent de nouveau."),
    "beats_again": ("Recovered: it was heard from again.", "Rétabli : il a redonné signe de vie."),
    "proportion": (
        "Failed: {failed} of {total} call{s} in 15 min.",
        "En échec : {failed} sur {total} appel{s} en 15 min.",
    ),
    "field latency_ms": ("Latency (ms)", "Latence (ms)"),
    "field attempts": ("Attempts", "Tentatives"),
    "budget": (
        "{incidents} more incident{s}, over this channel’s budget",
        "{incidents} incident{s} de plus, au-delà du quota de ce canal",
    ),
    "silence": ("Silence ended: {events} event{s} held", "Fin du silence : {events} événement{s} retenu{s}"),
    "quiet_hours": (
        "Quiet hours ended: {events} event{s} held",
        "Fin des heures calmes : {events} événement{s} retenu{s}",
    ),
    "other_incidents": (
        "And {incidents} more ({events} event{s}). `notif-router incidents` lists them.",
        "Et {incidents} de plus ({events} événement{s}). `notif-router incidents` les liste.",
    ),
    "other_events": ("And {events} other event{s}.", "Et {events} autre{s} événement{s}."),
    "more_fields": ("Other fields", "Autres champs"),
    "runbook": ("Runbook", "Procédure"),
    "open_console": ("See the incident", "Voir l’incident"),
    "silenced_by": ("Silenced by {by} until {until}.", "Mis en silence par {by} jusqu’à {until}."),
    "button ack": ("Acknowledge", "Prendre en charge"),
    "button silence": ("Silence 1 h", "Silence 1 h"),
    "button resolve": ("Resolve", "Résoudre"),
    "button_stale": ("This incident is over.", "Cet incident est terminé."),
    "open_link": ("Open the link", "Ouvrir le lien"),
    "source": ("Source", "Source"),
    "count": ("Count", "Nombre"),
    "last_seen": ("Last seen", "Dernière fois"),
    "field workflow": ("Workflow", "Workflow"),
    "field node": ("Node", "Nœud"),
    "field kind": ("Kind", "Type"),
    "field model": ("Model", "Modèle"),
    "field status": ("Status", "Statut"),
    "field error_type": ("Error type", "Type d’erreur"),
    "usage_title": ("LLM calls in the last 24 h", "Appels LLM des dernières 24 h"),
    "usage_none": ("There was none.", "Il n’y en a eu aucun."),
    "usage_columns": (
        "| Model | Source | Calls | Failed | p50 / p95 / p99 (ms) | Cost | Wasted |",
        "| Modèle | Source | Appels | Échecs | p50 / p95 / p99 (ms) | Coût | Gaspillé |",
    ),
    "day_unit": ("d", "j"),
    "date": ("%Y-%m-%d", "%d/%m/%Y"),
    "test": (
        "Test from `notif-router doctor`: alerts reach this channel.",
        "Test de `notif-router doctor` : les alertes arrivent dans ce canal.",
    ),
}


class Words:
    def __init__(self, language: str, time_zone: str) -> None:
        self._column = ("en", "fr").index(language)
        self._zone = ZoneInfo(time_zone)

    def __call__(self, phrase: str, /, **values: object) -> str:
        return _PHRASES[phrase][self._column].format(**values)

    def counting(self, phrase: str, number: int, /, **values: object) -> str:
        return self(phrase, s="" if number == 1 else "s", **values)

    def field(self, name: str) -> str:
        return self(f"field {name}") if f"field {name}" in _PHRASES else name

    def duration(self, seconds: float) -> str:
        return format_duration(seconds, self("day_unit"))

    def time(self, moment: float, now: float) -> str:
        """With its date unless that is today's."""
        local, today = (datetime.fromtimestamp(at, self._zone) for at in (moment, now))
        return local.strftime(f"{'' if local.date() == today.date() else self('date')} %H:%M:%S %Z").strip()
