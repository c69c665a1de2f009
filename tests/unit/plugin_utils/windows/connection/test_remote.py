"""Whose fault it is when a call to a host gives no reading."""

import base64
import socket
from unittest.mock import MagicMock

import pytest
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection.winrm import Connection
from ansible_collections.mixedfleet.kubeadm.plugins.action import kube_support
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.playbook.quiet_action import QuietAction, Unanswered
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.connection import remote

FAILED = {"failed": True, "msg": "MODULE FAILURE", "module_stderr": "Der Typ kann nicht erstellt werden."}
OUR_ERRORS = [KeyError("steps"), OSError(28, "No space left on device"), AnsibleError("could not find the module")]


def raising(error):
    return MagicMock(side_effect=error)


def through_winrm(error):
    """The real plugin, over a library that fails."""
    plugin = MagicMock(_connected=False, protocol=None, _winrm_connect=raising(error))
    return lambda *arguments: Connection._connect(plugin)


def refusal_of(execute, run_command=lambda command: "FullLanguage\r\n"):
    with pytest.raises(Refusal) as raised:
        remote.call(execute, run_command, Batch(), {})
    return raised.value


def action(kind, execute):
    """One that Ansible has set up for win-1."""
    own = {"__init__": lambda self: None, "work": None, "host_name": "win-1", "_connection": MagicMock()}
    return type("Ready", (kind,), {**own, "execute": execute})()


@pytest.mark.parametrize("error", OUR_ERRORS, ids=repr)
def test_error_on_the_controller_is_not_taken_for_a_lost_host(error):
    refusal = refusal_of(raising(error))
    assert not isinstance(refusal, remote.ContactLost)
    assert "on the controller" in str(refusal)
    assert f"{type(error).__name__}: {error}" in str(refusal)


@pytest.mark.parametrize("error", OUR_ERRORS, ids=repr)
def test_report_does_not_call_such_a_host_silent(error):
    with pytest.raises(Refusal, match="on the controller") as raised:
        action(QuietAction, raising(error)).ask("kubeadm_host_status", {}, 60)
    assert not isinstance(raised.value, Unanswered)


@pytest.mark.parametrize("error", OUR_ERRORS, ids=repr)
def test_support_archive_does_not_call_such_a_host_unreachable(error):
    trouble = action(kube_support.ActionModule, raising(error))._ask("kube_support", {})["trouble"]
    assert ("on the controller" in trouble, "cannot reach" in trouble) == (True, False)


@pytest.mark.parametrize(
    "execute",
    [
        raising(AnsibleConnectionFailure("ntlm: the specified credentials were rejected by the server")),
        through_winrm(ConnectionResetError("Connection reset by peer")),
        through_winrm(socket.gaierror("Name or service not known")),
        through_winrm(ValueError("whatever a library makes of half an answer")),
    ],
)
def test_whatever_a_connection_plugin_raises_is_a_lost_host(execute):
    assert isinstance(refusal_of(execute), remote.ContactLost)
    with pytest.raises(Unanswered):
        action(QuietAction, execute).ask("kubeadm_host_status", {}, 60)


def test_sudo_for_a_windows_host_gets_its_remedy():
    said = "Become plugin sudo is not supported by the Windows exec wrapper."
    assert "Set ansible_become: false" in str(refusal_of(raising(AnsibleError(said))))


def test_constrained_powershell_is_named_whatever_language_its_errors_are_in():
    def run_command(command):
        script = base64.b64decode(command.split()[-1]).decode("utf-16-le")
        return {"$ExecutionContext.SessionState.LanguageMode": "ConstrainedLanguage\r\n"}[script]

    said = str(refusal_of(lambda arguments: FAILED, run_command))
    assert ("ConstrainedLanguage" in said, "App Control" in said, "audit mode" in said) == (True, True, True)


@pytest.mark.parametrize("run_command", [lambda command: "FullLanguage\r\n", raising(AnsibleConnectionFailure("gone"))])
def test_any_other_failure_of_powershell_is_given_in_its_own_words(run_command):
    said = str(refusal_of(lambda arguments: FAILED, run_command))
    assert (FAILED["module_stderr"] in said, "App Control" in said) == (True, False)
