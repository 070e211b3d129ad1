"""Carry out what an operator asks of the route worker."""

from notif_router import limits
from notif_router.incidents import inputs, moving
from notif_router.incidents.batch import Situation
from notif_router.incidents.keeper import Keeper
from notif_router.incidents.targets import command_targets
from notif_router.model.command import Command
from notif_router.model.hold import Hold
from notif_router.model.incident import Incident
from notif_router.routing.table import RoutingTable


class Commands:
    def __init__(self, keeper: Keeper, situation: Situation, table: RoutingTable) -> None:
        self._keeper = keeper
        self._ledger, self._holds = keeper.ledger, keeper.holds
        self._situation = situation
        self._table = table

    def apply(self, command: Command) -> str | None:
        """Gives why it was refused, or None. Asking for what is so already is no failure."""
        match command.command:
            case "recover":
                for key in command_targets(command, self._situation, self._table):
                    if self._keeper.live(key):
                        self._keeper.step(key, inputs.Resolved(None))
            case "silence":
                return self._add_silence(command)
            case "expire":
                if command.target not in self._holds.by_id:
                    return f"{command.target} has already ended"
                self.end_hold(self._holds.by_id[command.target])
            case _:
                return self._act_on_incident(command)
        return None

    def end_hold(self, hold: Hold) -> None:
        self._holds.end(hold.id)
        self._show_silence(hold, has_ended=True)

    def _add_silence(self, command: Command) -> str | None:
        if command.target in self._holds.by_id:
            # The same form was sent twice.
            return None
        if self._holds.silences >= limits.SILENCES:
            return f"there are already {limits.SILENCES} silences. Expire one first."
        now = self._situation.now
        hold = Hold(command.target, now, now + command.seconds, command.silence)
        self._holds.save(hold)
        self._show_silence(hold, has_ended=False)
        return None

    def _show_silence(self, hold: Hold, *, has_ended: bool) -> None:
        key = hold.silence.incident if hold.silence else None
        if key and self._keeper.live(key):
            its_own = [it for it in self._holds.by_id.values() if it.silence and it.silence.incident == key]
            longest = max(its_own, key=lambda it: it.until, default=None)
            self._keeper.step(key, inputs.Silenced(hold, has_ended, longest))

    def _act_on_incident(self, command: Command) -> str | None:
        key = command.target
        incident = self._keeper.live(key) or self._ledger.get(key)
        if incident is None:
            return f"there is no incident {key}"
        if command.command == "ack":
            return self._acknowledge(incident, inputs.Acknowledged(command.by, command.reason))
        if command.command == "reopen":
            return self._reopen(incident, command)
        if command.command == "resolve":
            self._keeper.step(key, inputs.Resolved(command.by, command.reason))
        elif command.channel in incident.channels and (destination := moving.destination_now(incident, self._table)):
            self._keeper.step(key, inputs.Moved(command.channel, destination))
        return None

    def _acknowledge(self, incident: Incident, input: inputs.Acknowledged) -> str | None:
        if incident.settles_at is not None:
            # It flaps, and whoever has clicked has not been told that it is over just now.
            self._keeper.step(incident.id, input)
            return None
        if incident.state in ("pending", "resolved"):
            return f"{incident.id} is {incident.state}, so there is nothing to acknowledge"
        thread = self._ledger.get(incident.group or incident.id) or incident
        for each in filter(None, map(self._keeper.live, (incident.id, *incident.twins, *thread.twins))):
            # Whoever takes on one member has taken on its cause.
            self._keeper.step(each.group or each.id, input)
        return None

    def _reopen(self, incident: Incident, command: Command) -> str | None:
        if incident.is_live:
            return None
        if incident.acted_by is None or incident.opened_at is None:
            return f"{incident.id} ended by itself or was never posted, so it cannot be reopened"
        thread = self._ledger.get(incident.group or incident.id)
        if thread is None or not (thread.is_live or thread.acted_by):
            return f"the group of {incident.id} is over, so it cannot be reopened"
        # Each first follows its group, if it has yet to.
        members = [self._keeper.live(key) or self._ledger.get(key) for key in command.members]
        closed_with_it = [it for it in members if it and it.group == thread.id and it.resolved_at == thread.resolved_at]

        self._keeper.step(thread.id, inputs.Reopened(command.by))
        for member in [incident] if incident.group else closed_with_it:
            reopened = self._keeper.step(member.id, inputs.Reopened(command.by))
            self._keeper.step(thread.id, inputs.MemberReopened(reopened))
        return None
