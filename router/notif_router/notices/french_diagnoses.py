"""Causes, mends and reasons in French, by their English. `diagnoses.py` says how they are found."""

FRENCH_DIAGNOSES = {
    "{cause}. {mend}": "{cause}. {mend}",
}
