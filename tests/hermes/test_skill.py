"""The shipped skill, as Hermes's own loader shows it to the model."""

import shutil

from tests.support.service import REPOSITORY

NAME = "generation-contenu-volumineux"
TRIGGERS = ("Long texte", "gros JSON", "export", "lot", "long script", "troncature")
PRINT_THE_INDEX = "from agent.prompt_builder import build_skills_system_prompt as index; print(index())"


def test_the_skill_index_keeps_every_trigger(hermes):
    shutil.copytree(REPOSITORY / "integrations/hermes" / NAME, hermes.home / "skills" / NAME)

    index = hermes.run("-c", PRINT_THE_INDEX, program="python")

    (entry,) = [line for line in index.splitlines() if f"- {NAME}:" in line]
    assert [trigger for trigger in TRIGGERS if trigger not in entry] == []
    assert not entry.endswith("...")
