"""One line of what `doctor` finds."""

from notif_router.operations import Report


def check(subject: str, result: str, found: str, mend: str = "") -> Report:
    return {"subject": subject, "result": result, "found": found, "mend": mend}
