"""What every module that changes a Linux host shares."""

from __future__ import annotations

import json
import os
import signal
import ssl
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

from ansible.module_utils.basic import AnsibleModule

from ..cluster.snapshot import Cluster
from ..errors import Refusal
from ..records import load
from ..release.downloads import without_credentials
from ..release.versions import Version
from . import files
from .facts import Host
from .lock import locked
from .packages.installation import Installation
from .shell import Shell
from .site import Site
from .state import State

# The action plugin fills in `site`. It is one string, so that no_log hides it whole and masks nothing else.
JOB_ARGUMENTS: dict[str, dict[str, Any]] = {
    "host": {"type": "dict", "required": True},
    "cluster": {"type": "dict"},
    "site": {"type": "str", "no_log": True},
}


@dataclass(frozen=True)
class Job:
    shell: Shell
    site: Site
    host: Host
    check_mode: bool = False

    @property
    def target(self) -> Version:
        if not self.host.target_version:
            raise Refusal("There is no version to install. Set kube_version.")
        return self.host.target_version

    @property
    def cluster(self) -> Cluster:
        if not self.site.cluster:
            raise Refusal("This task needs `cluster`, the result of kube_cluster_info.")
        return self.site.cluster

    def installation(self, required: Sequence[str] = ()) -> Installation:
        return Installation(self.shell, self.site.mirrors, self.host.architecture, required, self.host.target_version)


def reported(changes: Sequence[str], **more: Any) -> dict[str, Any]:
    lines = "".join(f"{change}\n" for change in changes)
    return {
        "changed": bool(changes),
        "changes": list(changes),
        **({"diff": {"prepared": lines}} if lines else {}),
        **more,
    }


def run_on_host(module: AnsibleModule, work: Callable[[Shell], dict[str, Any]]) -> None:
    # A step that has begun is finished, even if the controller goes away.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.umask(0o022)
    try:
        result = work(Shell(module.run_command))
    except Refusal as refusal:
        module.fail_json(msg=without_credentials(str(refusal)))
    except OSError as error:
        module.fail_json(msg=f"{error}. Correct that, then run the same command again.")
    else:
        module.exit_json(**result)


def _trust(authorities: Iterable[str]) -> None:
    """For this process only, so that a private mirror can be asked before the host is changed."""
    system = ssl.get_default_verify_paths().cafile
    descriptor = os.memfd_create("authorities")
    os.write(descriptor, "\n".join([(system and files.read(Path(system))) or "", *authorities]).encode(errors="ignore"))
    os.environ["SSL_CERT_FILE"] = f"/proc/{os.getpid()}/fd/{descriptor}"


def run_job(module: AnsibleModule, work: Callable[[Job, State], dict[str, Any]], only_reads: bool = False) -> None:
    """Holds the host's lock around work that changes the host."""
    site = load(Site, json.loads(module.params["site"]))
    os.environ.update(site.proxy_environment)
    if site.authorities:
        _trust(site.authorities.values())

    def start(shell: Shell) -> dict[str, Any]:
        job = Job(shell, site, load(Host, module.params["host"]), module.check_mode)
        with nullcontext(State.read()) if job.check_mode or only_reads else locked(shell) as state:
            return work(job, state)

    run_on_host(module, start)
