from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.settings import switch
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.playbook.terminal import ask


class ActionModule(Action):
    NAMES_HOST = False
    SHOWS_PROGRESS = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        names = [name for name in (self.arguments["also"], "skip_confirmation") if name]
        given = [self._is_on(name) for name in names]
        if any(given) or self.check_mode:
            return {"changed": False}
        question = self.arguments["question"]
        answer = ask(f"{question}\nType yes to go on:")
        if answer is None:
            raise Refusal(f"{question}\nThere is no terminal to ask on. To confirm, run with -e {names[0]}=yes.")
        if answer.lower() != "yes":
            raise Refusal("The answer was not yes, so the run stops here.")
        return {"changed": False}

    def _is_on(self, name: str) -> bool:
        value = self._templar.template(self.variables.get(name))
        try:
            return value not in (None, "") and switch(value)
        except ValueError as error:
            raise Refusal(f"{name} {error}") from None
