from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.errors import Refusal
from ..plugin_utils.playbook import runs
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.playbook.companion import accompany

_RENEWALS_PER_LIFETIME = 8


class ActionModule(Action):
    NAMES_HOST = False
    # It forks, which a process with a second thread must not do.
    SHOWS_PROGRESS = False

    def work(self) -> dict[str, Any]:
        if self.arguments["state"] == "held" and not self.arguments["node"]:
            raise Refusal("state=held needs `node`, the name of the Node.")
        if self.check_mode:
            return {"changed": False}
        run, settings = runs.run_name(runs.playbook_pid()), self.settings(RolloutSettings)
        seconds = settings.kube_claim_timeout
        arguments = {**self._task.args, "controller": {"run": run, "seconds": seconds}}
        if self.arguments["state"] == "kept":
            # Nothing has used this task's connection, so the companion has it to itself.
            accompany(run, f"claims {self.host_name}", lambda: self._renew(arguments), seconds / _RENEWALS_PER_LIFETIME)
            return {"changed": False}
        try:
            with self.progress:
                return self.execute("kube_claims", {"api_timeout": settings.kube_api_outage_timeout, **arguments})
        except AnsibleConnectionFailure as error:
            raise Refusal(
                f"{self.host_name}: this run reaches the cluster through it, and lost contact: {error}"
            ) from None

    def _renew(self, arguments: dict[str, Any]) -> None:
        # Its messages would appear under whichever task is running.
        Display().verbosity = 0
        try:
            # A renewal that waited for the API server could land after the run's end.
            self.execute("kube_claims", {**arguments, "api_timeout": 0})
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
            self._connection._shell.tmpdir = None
