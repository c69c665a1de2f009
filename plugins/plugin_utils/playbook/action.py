"""What the collection's action plugins share."""

from __future__ import annotations

import time
from abc import abstractmethod
from contextlib import nullcontext
from typing import Any, ClassVar, TypeVar

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils.cluster.node_events import NodeEvent
from ...module_utils.errors import Refusal
from ...module_utils.names import COLLECTION
from ...module_utils.records import load
from ..inventory.variables import host_settings
from ..record.events import Concluded, Planned, Said, Warned
from ..record.recorder import note
from . import log
from .arguments import argument_spec
from .host_views import HostView, view_on
from .progress import Progress

Settings = TypeVar("Settings")


class Action(ActionBase):
    """Validates the arguments, shows progress and a result's `log_lines`, and turns a Refusal into a failed task."""

    # Whether a refusal is about the task's own host, and so begins with its name.
    NAMES_HOST: ClassVar[bool] = True
    SHOWS_PROGRESS: ClassVar[bool] = True

    arguments: dict[str, Any]
    variables: dict[str, Any]
    progress: Progress
    _views: dict[str, HostView]

    @abstractmethod
    def work(self) -> dict[str, Any]: ...

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        self.variables, self._views = task_vars or {}, {}
        self.arguments = self.validated_arguments()
        self.progress = Progress(self.host_name, str(self._task.name or self._task.action))
        try:
            with self.progress if self.SHOWS_PROGRESS else nullcontext():
                result.update(self.work())
        except Refusal as refusal:
            result.update(failed=True, msg=str(refusal.about(self.host_name) if self.NAMES_HOST else refusal))
        finally:
            # Without pipelining, Ansible sends a module through a folder on the host.
            self._remove_tmp_path(self._connection._shell.tmpdir)
        self.say(*result.pop("log_lines", ()))
        return result

    def validated_arguments(self) -> dict[str, Any]:
        """An action plugin's file has the name of its module."""
        return dict(self.validate_argument_spec(argument_spec(self.__module__.rpartition(".")[2]))[1])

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

    def view_on(self, host: str) -> HostView:
        if host not in self._views:
            self._views[host] = view_on(host, self._task, self.variables, self._templar)
        return self._views[host]

    def settings_on(self, host: str, kind: type[Settings]) -> Settings:
        """For a task that runs once."""
        try:
            return host_settings(kind, *self.view_on(host))
        except Refusal as refusal:
            raise refusal.about(host) from None

    def settings_like(self, host: str, kind: type[Settings]) -> Settings:
        """Of a host that only stands for others, as localhost does for all. A play's template need not work on it."""
        try:
            return self.settings_on(host, kind)
        except AnsibleError:
            return self.settings(kind)

    def warn(self, message: str) -> None:
        Display().warning(message)
        if not self._task.no_log:
            note(Warned(message))

    def say(self, *lines: str) -> None:
        """Lines of the run's log. They appear under any stdout callback."""
        if not self._task.no_log:
            log.say(*lines)
            if lines:
                note(Said("\n".join(lines)))

    def announce(self, plan: Planned) -> None:
        """Shows a plan. With one that has work, the run's record begins."""
        log.say(*plan.lines)
        note(plan)

    def conclude(self, summary: str, left: list[str] | None = None) -> None:
        """The run's last line. It waits for the end of a run that has a record, so as to name that."""
        if not note(Concluded(summary, left)):
            log.say(summary)

    def note_node_events(self, answer: dict[str, Any]) -> None:
        """Takes them out of a module's answer, and puts them on the controller's clock."""
        if seen := answer.pop("node_events", None):
            ahead = seen["clock"] - time.time()
            note(*(load(NodeEvent, {**event, "at": event["at"] - ahead}) for event in seen["events"]))


class ModuleAction(Action):
    """Runs the task's module as Ansible would without an action plugin. The module checks its own arguments."""

    _supports_async = True

    def validated_arguments(self) -> dict[str, Any]:
        return dict(self._task.args)

    def work(self) -> dict[str, Any]:
        wrap_async = self._task.async_val and not self._connection.has_native_async
        return dict(self._execute_module(task_vars=self.variables, wrap_async=wrap_async))
