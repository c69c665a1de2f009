from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.linux.boot import boot_id
from ..plugin_utils.executor.steps import Batch
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.restarts.obstacles import linux_obstacles, windows_obstacles
from ..plugin_utils.status.windows_host import QUERY, restart_signs
from ..plugin_utils.windows.connection import remote
from ..plugin_utils.windows.query import query
from ..plugin_utils.windows.settings import WindowsSettings


class ActionModule(Action):
    def work(self) -> dict[str, Any]:
        return self._windows() if self.arguments["os"] == "windows" else self._linux()

    def _linux(self) -> dict[str, Any]:
        answer = self.execute("kube_boot_info", self._task.args)
        if answer.get("failed"):
            return answer
        found = linux_obstacles(answer["boot_id"], boot_id(), is_local=self._connection.transport == "local")
        return {**answer, "obstacles": [*found, *answer["obstacles"]]}

    def _windows(self) -> dict[str, Any]:
        settings, reply = self.settings(WindowsSettings), {}

        def execute(arguments: dict[str, Any]) -> dict[str, Any]:
            reply.update(self.execute("win_kubeadm_remote", arguments))
            return reply

        asked = {**query(None, settings, with_texts=False, with_logs=False), "images": [], "status": QUERY}
        remote.call(execute, self.run_command, Batch(), asked)
        if "status" not in reply:
            raise Refusal("Its user is no administrator. Connect as one.")
        status = reply["status"]
        found = windows_obstacles(status["encryption"], is_allowed=settings.kube_windows_allow_reboot)
        return {"changed": False, "boot_id": status["boot_id"], "signs": restart_signs(status), "obstacles": [*found]}
