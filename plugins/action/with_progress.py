from __future__ import annotations

from typing import Any

from ..plugin_utils.playbook.action import Action


class ActionModule(Action):
    ARGUMENTS = {"module": {"type": "str", "required": True}, "arguments": {"type": "dict", "default": {}}}

    def work(self) -> dict[str, Any]:
        task, plugins = self._task.copy(), self._shared_loader_obj.action_loader
        task.action = self.arguments["module"]
        task.args = {**self._module_defaults(task.action), **self.arguments["arguments"]}
        action = plugins.get(
            task.action if plugins.has_plugin(task.action) else "ansible.legacy.normal",
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )
        try:
            result: dict[str, Any] = action.run(task_vars=self.variables)
        finally:
            # Only the action that made a temporary folder on the host removes it.
            action.cleanup()
        return result

    def _module_defaults(self, module: str) -> dict[str, Any]:
        """The innermost entry counts. Ansible's own function for this is private, and differs between releases."""
        entries = [level[module] for level in self._task.module_defaults or () if module in level]
        return dict(self._templar.template(entries[-1])) if entries else {}
