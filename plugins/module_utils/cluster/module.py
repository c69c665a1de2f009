"""What every module that talks to the cluster shares."""

from __future__ import annotations

import gc
import os
import subprocess
import tempfile
from typing import Any, Callable, Sequence

from ansible.module_utils.basic import AnsibleModule

from ..errors import Refusal
from .client import ApiUnavailable, Client

ADMIN_KUBECONFIG = "/etc/kubernetes/admin.conf"
# sudo's PATH leaves these out on some systems.
_PROGRAM_FOLDERS = ["/usr/local/bin", "/opt/bin"]
_LARGEST_KEPT_BLOCK = 31 * 2**20
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000

ACCESS_ARGUMENTS: dict[str, dict[str, Any]] = {
    "kubeconfig": {"type": "path"},
    "api_timeout": {"type": "int", "default": 120},
}


def cluster_module(argument_spec: dict[str, Any], **options: Any) -> AnsibleModule:
    return AnsibleModule({**ACCESS_ARGUMENTS, **argument_spec}, supports_check_mode=True, **options)


def connect(module: AnsibleModule, patience: float | None = None) -> Client:
    """Without `kubeconfig`, uses kubeadm's admin.conf where there is one, and else kubectl's own default."""
    program = module.get_bin_path("kubectl", opt_dirs=_PROGRAM_FOLDERS)
    if not program:
        raise Refusal("kubectl is not installed here. Install it, or delegate the task to a control-plane host.")
    kubeconfig = module.params["kubeconfig"] or (ADMIN_KUBECONFIG if os.path.exists(ADMIN_KUBECONFIG) else None)
    if kubeconfig and not os.access(kubeconfig, os.R_OK):
        cause = "cannot be read by this user" if os.path.exists(kubeconfig) else "does not exist"
        raise Refusal(f"{kubeconfig} {cause}. Use an administrator's kubeconfig, as a user who can read it.")

    def runner(command: Sequence[str], stdin: str | None) -> tuple[int, str, str]:
        if stdin is None and "--raw" in command:
            return _read(command)
        code, stdout, stderr = module.run_command(list(command), data=stdin, expand_user_and_vars=False)
        return code, stdout, stderr

    command = [program, f"--kubeconfig={kubeconfig}"] if kubeconfig else [program]
    return Client(command, runner, module.params["api_timeout"] if patience is None else patience)


def _read(command: Sequence[str]) -> tuple[int, str, str]:
    """run_command takes quadratic time over long output, and forks the whole heap for each page of a list."""
    # With only one pipe, subprocess reads in large pieces.
    with tempfile.TemporaryFile() as errors:
        try:
            # pylint: disable-next=ansible-bad-function
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, check=False)
        except OSError as error:
            raise Refusal(f"{command[0]} cannot be run: {error.strerror}. Install kubectl again.") from None
        errors.seek(0)
        return done.returncode, done.stdout.decode(errors="replace"), errors.read().decode(errors="replace")


def run_module(module: AnsibleModule, work: Callable[[AnsibleModule], dict[str, Any]]) -> None:
    """Ends the module with the result of `work`, which may hold `failed` and `msg`, or with its Refusal."""
    # At Python's own rate, searching 150,000 pods for reference cycles would take longer than the work.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Once glibc has freed a block this large, it keeps such memory for the next page of a list: see mallopt(3).
    bytes(_LARGEST_KEPT_BLOCK)
    try:
        result = work(module)
    except Refusal as refusal:
        result = {"failed": True, "msg": str(refusal), "api_unavailable": isinstance(refusal, ApiUnavailable)}
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
