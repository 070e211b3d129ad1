"""Write the scripts of this folder into the workflows. Run it after changing a script or the library's patterns.

An export holds a node's code on one line, where nobody could read or review it.
"""

import json
import re
from pathlib import Path
from types import ModuleType

from notif_router.llm import classify, complaint, faults, judge, privacy, vocabulary
from notif_workers.cli.n8n_handler import CLIPPED_ITEM

FOLDER = Path(__file__).parent
SCRIPTS = {
    "Reply guard": ("values", "read_reply", "complaint", "classify", "faults", "reply_guard"),
    "Error payload": ("privacy", "error_payload"),
}
# The library uses these with `match` or `fullmatch`, which JavaScript lacks.
ANCHORED = {"THOUGHTS": "^(?:{})", "SAYS_NOTHING": "^(?:{})$", "LETTER_OR_STATUS": "^(?:{})$"}
LIBRARY: tuple[ModuleType, ...] = (classify, complaint, faults, judge, privacy, vocabulary)


def code_of(node_name: str) -> str:
    """A node's scripts, after the library's constants that they use, so that both know the same words."""
    code = "\n".join((FOLDER / f"{name}.js").read_text("utf-8") for name in SCRIPTS[node_name])
    used = set(re.findall(r"\b[A-Z][A-Z_]+\b", code)) - set(re.findall(r"const (\w+)", code))
    lines = ["// These constants come from notif-router's own agent_call."]
    constants = {name.lstrip("_"): value for module in LIBRARY for name, value in vars(module).items()}
    lines += [f"const {name} = {as_javascript(name, constants[name])};" for name in sorted(used & constants.keys())]
    return "\n".join([*lines, "", code])


def as_javascript(name: str, value: object) -> str:
    if not isinstance(value, re.Pattern):
        return json.dumps(value, default=sorted)
    source = value.pattern.removeprefix("(?i)").replace(r"\Z", "$")
    source = ANCHORED.get(name, "{}").format(source)
    flags = "".join(letter for letter, flag in (("i", re.IGNORECASE), ("s", re.DOTALL)) if value.flags & flag)
    return f"new RegExp({json.dumps(source, ensure_ascii=False)}, '{flags}')"


def embedded(path: Path) -> str:
    """What a workflow's file should hold."""
    workflow = json.loads(path.read_text("utf-8"))
    for node in workflow["nodes"]:
        if node["name"] in SCRIPTS:
            node["parameters"]["jsCode"] = code_of(node["name"])
        if node["parameters"].get("url", "").endswith("/v1/n8n"):
            node["parameters"]["jsonBody"] = CLIPPED_ITEM
    return json.dumps(workflow, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    for export in FOLDER.parent.glob("*.json"):
        export.write_text(embedded(export), "utf-8")
