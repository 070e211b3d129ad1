"""The daily post about LLM calls."""

from notif_router.notices.words import Words
from notif_router.operations import Report
from notif_router.operations.usage import usage_cells
from notif_router.transports.markdown import code_span

_MOST_POSTED = 30


def usage_as_markdown(report: Report, words: Words) -> str:
    def row(names: list[str], figures: Report) -> str:
        calls, failed, *rest = usage_cells(figures)
        # A pipe would end the cell, even in code.
        return "| " + " | ".join(cell.replace("|", "¦") for cell in (*names, calls, code_span(failed), *rest)) + " |"

    groups = report["groups"][:_MOST_POSTED]
    rows = [row([code_span(str(it["model"]), 60), code_span(str(it["source"]), 60)], it) for it in groups]
    table = [
        words("| Model | Source | Calls | Failed | p50 / p95 / p99 (ms) | Cost (USD) | Of it wasted | Unpriced |"),
        "|---|---|--:|---|---|--:|--:|--:|",
        *rows,
        row(["**Total**", ""], report),
    ]
    return "\n".join(
        [f"#### {words('LLM calls in the last 24 h')}", *(table if groups else [words("There was none.")])]
    )
