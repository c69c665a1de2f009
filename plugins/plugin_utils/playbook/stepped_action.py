"""For action plugins whose module works a short while at a time, so that a long wait shows its progress."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.errors import Refusal
from ...module_utils.waiting import pause
from . import runs
from .action import Action

_CONNECTION_ATTEMPTS = 3


class SteppingAction(Action):
    MODULE: ClassVar[str]
    NAMES_HOST = False

    def see_through(self, state: dict[str, Any], reports: dict[str, Any]) -> dict[str, Any]:
        """Calls the module until it waits for nothing or fails, and gives its last answer."""
        pid = runs.playbook_pid()
        caller = {"run": runs.run_name(pid), "holder": runs.holder(pid), **reports}
        changed = False
        neighbours: set[str] = set()
        while True:
            if not runs.is_alive(caller["run"]):
                raise Refusal("The run that started this task has ended.")
            answer = self._call(state, {**caller, "alive": {run: runs.is_alive(run) for run in neighbours}})
            changed |= bool(answer.get("changed"))
            self.note_node_events(answer)
            news = answer.pop("news", ())
            self.say(*news)
            for notice in answer.get("notices", ()):
                self.warn(notice)
            if answer.get("failed"):
                return {**answer, "changed": changed}
            state = answer["state"]
            neighbours.update(answer.get("unknown_runs", ()))
            if answer.get("waiting"):
                if not news:
                    self.progress.waiting_for(answer["waiting"])
            elif "unknown_runs" not in answer and not answer.get("goes_on"):
                return {**answer, "changed": changed}

    def _call(self, state: dict[str, Any], controller: dict[str, Any]) -> dict[str, Any]:
        """Lost contact becomes a failure. Ansible would drop one host for it, and go on with the others undrained."""
        arguments = {**self._task.args, "state": state, "controller": controller}
        for attempt in range(_CONNECTION_ATTEMPTS):
            pause(2 * attempt)
            try:
                return self.execute(self.MODULE, arguments)
            except AnsibleConnectionFailure as error:
                cause = str(error).strip()
        raise Refusal(
            f"{self.host_name}: this run reaches the cluster through it, and lost contact: {cause}\n"
            "Run the same command again; it will use any control-plane host that answers."
        )
