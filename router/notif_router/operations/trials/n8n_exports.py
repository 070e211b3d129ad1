"""Check the n8n exports in some files and folders, together, since they name each other."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from notif_router.operations import OperationError
from notif_router.routing import json_text
from notif_router.sources.n8n.lint import Finding, lint
from notif_router.sources.n8n.workflow import Workflow, workflows_in
from notif_router.support.phrases import Phrase
from notif_router.support.text import decode_file


class Linted(TypedDict):
    ok: bool
    workflows: int
    findings: list[dict[str, str | None]]


def lint_exports(paths: Sequence[Path]) -> Linted:
    workflows: list[Workflow] = []
    unreadable: list[Finding] = []
    for path in paths:
        for file in sorted(path.rglob("*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]:
            try:
                found = workflows_in(str(file), _read(file))
                if not found and file == path:
                    raise ValueError(Phrase('it is not a workflow export: it has no "nodes"'))
                workflows += found
            except (OSError, ValueError) as error:
                unreadable.append(Finding(str(file), "", None, "unreadable", str(error)))
    if not workflows and not unreadable:
        raise OperationError(Phrase("there is no workflow export in {paths}", paths=", ".join(map(str, paths))))
    findings = [finding._asdict() for finding in (*unreadable, *lint(workflows))]
    return {"ok": not findings, "workflows": len(workflows), "findings": findings}


def _read(file: Path) -> object:
    try:
        return json.loads(text := decode_file(file.read_bytes()))
    except (json.JSONDecodeError, RecursionError):
        # Slower, but it forgives an edit by hand and says where it cannot.
        document = json_text.Document(text)
    try:
        json_text.parse(document)
    except json_text.JsonError as error:
        raise ValueError("line {}, column {}: {}".format(*document.position(error.offset), error)) from None
    return document.data
