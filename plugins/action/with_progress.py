from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils.playbook.action import ModuleAction
from ..plugin_utils.playbook.arguments import argument_spec


class ActionModule(ModuleAction):
    """Serves the module of this name, and those that meta/runtime.yml routes here."""

    def work(self) -> dict[str, Any]:
        if self._task.action.rpartition(".")[2] != "with_progress":
            return super().work()
        if self._task.async_val:
            raise Refusal("with_progress cannot run with async. Call the module itself.")
        arguments = self.validate_argument_spec(argument_spec("with_progress"))[1]
        task, plugins = self._task.copy(), self._shared_loader_obj.action_loader
        task.action = arguments["module"]
        task.args = {**self._module_defaults(task.action), **arguments["arguments"]}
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
