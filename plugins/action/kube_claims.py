from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils.cluster.module import ACCESS_ARGUMENTS
from ..module_utils.cluster.rollout.keeping import ARGUMENTS
from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.errors import Refusal
from ..plugin_utils.playbook import runs
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.playbook.background import repeat_while_alive

_RENEWALS_PER_LIFETIME = 4


class ActionModule(Action):
    ARGUMENTS = {**ACCESS_ARGUMENTS, **ARGUMENTS}
    NAMES_HOST = False
    # It forks, which a process with a second thread must not do.
    SHOWS_PROGRESS = False

    def work(self) -> dict[str, Any]:
        if self.arguments["state"] == "held" and not self.arguments["node"]:
            raise Refusal("state=held needs `node`, the name of the Node.")
        if self.check_mode:
            return {"changed": False}
        run, seconds = runs.run_name(runs.playbook_pid()), self.settings(RolloutSettings).kube_claim_timeout
        arguments = {**self._task.args, "controller": {"run": run, "seconds": seconds}}
        if self.arguments["state"] == "kept":
            # Nothing has used this task's connection, so the background process has it to itself.
            repeat_while_alive(run, lambda: self._renew_quietly(arguments), seconds / _RENEWALS_PER_LIFETIME)
            return {"changed": False}
        try:
            with self.progress:
                return self.execute("kube_claims", arguments)
        except AnsibleConnectionFailure as error:
            raise Refusal(
                f"{self.host_name}: this run reaches the cluster through it, and lost contact: {error}"
            ) from None

    def _renew_quietly(self, arguments: dict[str, Any]) -> None:
        # Its messages would appear under whichever task is running.
        Display().verbosity = 0
        try:
            self.execute("kube_claims", arguments)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
            self._connection._shell.tmpdir = None
