"""Count a fault's episodes, and keep what people say of it."""

from dataclasses import replace

from notif_router.incidents.desk import Desk
from notif_router.model.incidents.incident import Incident
from notif_router.model.incidents.memory import Memory, Note
from notif_router.model.incidents.thread import Thread


def recall(desk: Desk, incident: Incident) -> None:
    """As a new episode begins."""
    memory = desk.memories.get_or(incident.id, Memory())
    _keep(desk, incident, replace(memory, episodes=max(memory.episodes + 1, incident.episode)))


def note(desk: Desk, thread: Thread, key: str, by: str, text: str) -> None:
    """`key` is the id of the thread, or of one of its incidents."""
    if not text:
        return
    incidents = [incident for incident in thread.incidents if key in (thread.id, incident.id)]
    desk.memories.read_ahead(incident.id for incident in incidents)
    for incident in incidents:
        case = incident.cases[0]
        added = Memory(incident.episode, (Note(desk.now, by, text),), case.event, case.destination.channel)
        _keep(desk, incident, desk.memories.get_or(incident.id, Memory()).merged(added))
        desk.changes.noted.add(incident.id)


def restore(desk: Desk, incident_id: str, stored: Memory) -> None:
    """From the SQL database."""
    memory = desk.memories.get_or(incident_id, Memory()).merged(stored)
    desk.memories.known[incident_id] = desk.changes.memories[incident_id] = memory
    desk.changes.noted.add(incident_id)


def _keep(desk: Desk, incident: Incident, memory: Memory) -> None:
    desk.memories.known[incident.id] = desk.changes.memories[incident.id] = memory
    incident.times_seen, incident.last_note = memory.episodes, max(memory.notes, default=None)
