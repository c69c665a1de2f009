from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.errors import Refusal, refuse_if_any
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.user_tasks import TaskSettings, task_problems


class ActionModule(Action):
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        path = self.settings(TaskSettings).kube_tasks
        if not path:
            raise Refusal("kube_tasks is not set. Name a file of tasks, as in -e kube_tasks=firmware.yml.")
        try:
            document = self._loader.load_from_file(path)
        except (AnsibleError, OSError) as error:
            raise Refusal(f"kube_tasks names {path}, which cannot be read: {error}") from None
        refuse_if_any(f"kube_tasks names {path}, {problem}" for problem in task_problems(document))
        return {"changed": False, "path": path, "digest": hashlib.sha256(Path(path).read_bytes()).hexdigest()}
