"""What every module that talks to the cluster shares."""

from __future__ import annotations

import gc
import os
from functools import lru_cache
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from ..errors import Refusal
from .client import ApiUnavailable, Client
from .kubectl_proxy import KubectlProxy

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
    command = _kubectl_command(module)

    @lru_cache(maxsize=None)
    def default_namespace() -> str:
        shown = run_kubectl(module, "config", "view", "--minify", "--output=jsonpath={.contexts[0].context.namespace}")
        return shown[1].strip() or "default"

    return Client(
        KubectlProxy(command), module.params["api_timeout"] if patience is None else patience, default_namespace
    )


def run_kubectl(module: AnsibleModule, *arguments: str) -> tuple[int, str, str]:
    """For what is no API request. Gives the exit code, standard output and standard error."""
    code, stdout, stderr = module.run_command([*_kubectl_command(module), *arguments], expand_user_and_vars=False)
    return code, stdout, stderr


def _kubectl_command(module: AnsibleModule) -> list[str]:
    """Without `kubeconfig`, uses kubeadm's admin.conf where there is one, and else kubectl's own default."""
    program = module.get_bin_path("kubectl", opt_dirs=_PROGRAM_FOLDERS)
    if not program:
        raise Refusal("kubectl is not installed here. Install it, or delegate the task to a control-plane host.")
    kubeconfig = module.params["kubeconfig"] or (ADMIN_KUBECONFIG if os.path.exists(ADMIN_KUBECONFIG) else None)
    if kubeconfig and not os.access(kubeconfig, os.R_OK):
        cause = "cannot be read by this user" if os.path.exists(kubeconfig) else "does not exist"
        raise Refusal(f"{kubeconfig} {cause}. Use an administrator's kubeconfig, as a user who can read it.")
    return [program, f"--kubeconfig={kubeconfig}"] if kubeconfig else [program]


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
