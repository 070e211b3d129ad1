"""A workflow, as an n8n export describes it."""

import re
from collections.abc import Iterable
from typing import Any

from notif_router.sources import as_line
from notif_router.support.loose_json import as_dict, as_list

Node = dict[str, Any]

_TRIGGER = re.compile(r"Trigger$|^(?:webhook|cron|interval|emailReadImap)$")


class Workflow:
    def __init__(self, file: str, export: dict[str, Any]) -> None:
        self.file = file
        self.export = export
        self.id = as_line(export.get("id"))
        self.name = as_line(export.get("name")) or file
        self.settings = as_dict(export.get("settings"))
        self.all_nodes = [as_dict(node) for node in export["nodes"]]
        self.nodes = [node for node in self.all_nodes if not node.get("disabled") and type_of(node) != "stickyNote"]
        self.is_handler = any(type_of(node) == "errorTrigger" for node in self.nodes)
        self.error_workflow = _workflow_id(self.settings.get("errorWorkflow"))
        self.calls = {called_by(node) for node in self.nodes} - {""}
        # For each output of each node, the name of that node and the names of those that the output feeds.
        self.outputs = _outputs(as_dict(export.get("connections")))
        self._next: dict[str, set[str]] = {}
        self._previous: dict[str, set[str]] = {}
        for source, targets in self.outputs:
            self._next.setdefault(source, set()).update(targets)
            for target in targets:
                self._previous.setdefault(target, set()).add(source)

    @property
    def project(self) -> str:
        """The id of the project that owns it. Exports from the editor do not say."""
        for share in map(as_dict, as_list(self.export.get("shared"))):
            if share.get("role") == "workflow:owner":
                return as_line(share.get("projectId"))
        return ""

    def named(self, names: set[str]) -> list[Node]:
        return [node for node in self.nodes if name_of(node) in names]

    def fed_by(self, name: str) -> set[str]:
        return self._next.get(name, set())

    def after(self, names: Iterable[str]) -> set[str]:
        """The names of all the nodes that these lead to."""
        return _reached(names, self._next)

    def before(self, name: str) -> set[str]:
        """The names of all the nodes that lead to this one."""
        return _reached([name], self._previous)


def workflows_in(file: str, data: Any) -> list[Workflow]:
    """An export is one workflow, a list of them, or the API's {"data": […]}."""
    items = as_dict(data).get("data", data)
    if not isinstance(items, list):
        items = [items]
    return [Workflow(file, item) for item in items if isinstance(as_dict(item).get("nodes"), list)]


def name_of(node: Node) -> str:
    return str(node.get("name"))


def type_of(node: Node) -> str:
    """Without its package: "slack" for "n8n-nodes-base.slack"."""
    return as_line(node.get("type")).rpartition(".")[2]


def parameters_of(node: Node) -> dict[str, Any]:
    return as_dict(node.get("parameters"))


def is_trigger(node: Node) -> bool:
    return bool(_TRIGGER.search(type_of(node)))


def called_by(node: Node) -> str:
    """The id of the sub-workflow that a node runs, if it runs one."""
    if type_of(node) != "executeWorkflow":
        return ""
    return _workflow_id(parameters_of(node).get("workflowId"))


def _workflow_id(given: object) -> str:
    return as_line(as_dict(given).get("value", given))


def _outputs(connections: dict[str, Any]) -> list[tuple[str, set[str]]]:
    outputs = []
    for source, by_type in connections.items():
        for links in as_list(as_dict(by_type).get("main")):
            outputs.append((source, {str(as_dict(link).get("node")) for link in as_list(links)}))
    return outputs


def _reached(names: Iterable[str], links: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    waiting = list(names)
    while waiting:
        new = links.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return reached
