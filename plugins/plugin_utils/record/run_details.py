"""Who runs what. The command line itself is never kept, since -e may hold a secret."""

from __future__ import annotations

import getpass
import json
import os
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible import context
from ansible.release import __version__ as ansible_version

from ...module_utils.names import COLLECTION
from ..reports.folder import shortened
from .record import Run

_ROOT = Path(__file__).resolve().parents[3]
_ARGUMENTS = (
    *("node", "reset_nodes", "kube_version", "kube_maintenance", "kube_maintenance_reason", "kube_tasks"),
    *("etcd_snapshot", "kube_stop_after", "kube_max_unavailable"),
)


def describe_run(playbook: str, extra: Mapping[str, Any], scrub: Callable[[str], str]) -> Run:
    """`extra` are the extra variables, among which AWX names its user and its job."""
    options = context.CLIARGS
    given = {name: scrub(text) for name in (*_ARGUMENTS, "awx_user_name", "awx_job_id") if (text := _text(extra, name))}
    return Run(
        playbook=_playbook(Path(playbook)),
        user=given.pop("awx_user_name", "") or _user(),
        controller=socket.gethostname(),
        awx_job=given.pop("awx_job_id", None),
        collection_version=_collection_version(),
        ansible_version=ansible_version,
        inventories=[scrub(shortened(str(source))) for source in options.get("inventory") or ()],
        limit=scrub(options.get("subset") or "") or None,
        arguments=given,
    )


def _text(variables: Mapping[str, Any], name: str) -> str:
    """A vaulted value is none of these types."""
    value = variables.get(name)
    return ",".join(str(v) for v in (value if isinstance(value, list) else [value]) if isinstance(v, str | int | float))


def _playbook(path: Path) -> str:
    if path.resolve().parent == _ROOT / "playbooks":
        return f"{COLLECTION}.{path.stem}"
    return shortened(str(path))


def _user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        # A container may run under an id that has no name.
        user = f"uid {os.getuid()}"
    caller = os.environ.get("SUDO_USER", user)
    return user if caller == user else f"{caller}, as {user}"


def _collection_version() -> str:
    """Galaxy installs a manifest in place of galaxy.yml."""
    if (_ROOT / "galaxy.yml").exists():
        return str(yaml.safe_load((_ROOT / "galaxy.yml").read_bytes())["version"])
    return str(json.loads((_ROOT / "MANIFEST.json").read_bytes())["collection_info"]["version"])
