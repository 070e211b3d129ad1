"""The events that the router makes of what Hermes wrote."""

from notif_router.sources.hermes.hook import hermes_event
from notif_router.sources.logs.events import LogReader
from notif_router.sources.logs.line import read_line


def log_events(lines, patterns=()):
    reader = LogReader("agent", patterns)
    events = [event for line in lines for event in reader.read(read_line(line.encode()), now=0)]
    return events + reader.flush()


def hook_events(bodies):
    """Events with the same id count once, as they do in the router."""
    answers = [hermes_event(body) for body in bodies]
    by_id = {answer["event_id"]: answer for answer in answers if isinstance(answer, dict)}
    return list(by_id.values())


def kinds(events):
    return [event["fields"]["kind"] for event in events]
