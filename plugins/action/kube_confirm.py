from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.settings import switch
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.playbook.terminal import ask
from ..plugin_utils.record.events import Confirmed
from ..plugin_utils.record.recorder import note


class ActionModule(Action):
    NAMES_HOST = False
    SHOWS_PROGRESS = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        asked_by = self.arguments["asked_by"]
        names = [] if asked_by else [name for name in (self.arguments["also"], "skip_confirmation") if name]
        given = [self._is_on(name) for name in names]
        question = self.arguments["question"]
        if any(given) or self.check_mode:
            note(*(Confirmed(question, f"by {name}") for name, is_on in zip(names, given, strict=True) if is_on))
            return {"changed": False}
        answer = ask(f"{question}\nType yes to go on:")
        if answer is None:
            way_out = f"{asked_by}=false" if asked_by else f"{names[0]}=yes"
            raise Refusal(f"{question}\nThere is no terminal to ask on. To confirm, run with -e {way_out}.")
        if answer.lower() != "yes":
            raise Refusal("The answer was not yes, so the run stops here.")
        note(Confirmed(question, "at the terminal"))
        return {"changed": False}

    def _is_on(self, name: str) -> bool:
        value = self._templar.template(self.variables.get(name))
        try:
            return value not in (None, "") and switch(value)
        except ValueError as error:
            raise Refusal(f"{name} {error}") from None
