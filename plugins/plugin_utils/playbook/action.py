"""What the collection's action plugins share."""

from __future__ import annotations

from abc import abstractmethod
from contextlib import nullcontext
from typing import Any, ClassVar, TypeVar

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils.errors import Refusal
from ...module_utils.names import COLLECTION
from ..inventory.variables import host_settings
from .progress import Progress, progress_of

Settings = TypeVar("Settings")


class Action(ActionBase):
    """Validates the arguments, shows progress, and turns a Refusal into a failed task."""

    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {}
    # Whether a refusal is about the task's own host, and so begins with its name.
    NAMES_HOST: ClassVar[bool] = True
    SHOWS_PROGRESS: ClassVar[bool] = True

    arguments: dict[str, Any]
    variables: dict[str, Any]
    progress: Progress

    @abstractmethod
    def work(self) -> dict[str, Any]: ...

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        self.variables = task_vars or {}
        self.arguments = self.validate_argument_spec(self.ARGUMENTS)[1]
        self.progress = progress_of(self._task, self.variables)
        try:
            with self.progress if self.SHOWS_PROGRESS else nullcontext():
                result.update(self.work())
        except Refusal as refusal:
            result.update(failed=True, msg=str(refusal.about(self.host_name) if self.NAMES_HOST else refusal))
        finally:
            # Without pipelining, Ansible sends a module through a folder on the host.
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result

    @property
    def host_name(self) -> str:
        return str(self._task.delegate_to or self.variables["inventory_hostname"])

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    def execute(self, module: str, arguments: dict[str, Any], **options: Any) -> dict[str, Any]:
        """Runs a module of this collection on the task's host."""
        # Ansible adds to the mapping that it gets, and the task's own would then be refused at the next retry.
        name, copy = f"{COLLECTION}.{module}", dict(arguments)
        answer: dict[str, Any] = self._execute_module(name, copy, task_vars=self.variables, **options)
        return answer

    def run_command(self, command: str) -> str:
        """Gives what a command prints on the task's host, where no module can run."""
        return str(self._low_level_execute_command(command, sudoable=False)["stdout"])

    def settings(self, kind: type[Settings]) -> Settings:
        return host_settings(kind, self.variables, self._templar, self.arguments)

    def warn(self, message: str) -> None:
        Display().warning(message)

    def say(self, *lines: str) -> None:
        """Lines of the run's log. They appear under any stdout callback."""
        Display().display("\n".join(lines))
