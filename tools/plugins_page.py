"""Writes docs/reference/plugins.md from what ansible-doc says of the roles and plugins that users may call."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any

from tools.environment import REPOSITORY, VENV
from tools.markup import INTERNAL, markdown

PAGE = REPOSITORY / "docs/reference/plugins.md"
COLLECTION = "mixedfleet.kubeadm"
KINDS = {"module": "Modules", "lookup": "Lookups", "callback": "Callbacks"}
# Later releases keep these working. All other roles, modules and filters are internal.
PUBLIC = {
    "role": ("control_plane", "control_plane_addons", "windows_node"),
    "module": (
        *("etcd_member_remove", "etcd_snapshot", "kube_admission_policy", "kube_apply", "kube_bundle"),
        *("kube_bundle_info", "kube_calico", "kube_cluster_info", "kube_confirm", "kube_flannel_port"),
        *("kube_join_token", "kube_node_labels", "kube_node_release", "kube_node_wait", "kube_object_wait"),
        *("kube_probe", "kube_proxy_access", "kube_skew_check", "kube_windows_addons", "kube_workload_check"),
        *("kube_cluster_settings_info", "kube_inventory_info", "kubeadm_host_facts", "kubeadm_host_status"),
        *("kubeadm_certificates", "win_kubeadm_health", "win_kubeadm_info", "win_kubeadm_join"),
        *("win_kubeadm_prepare", "win_kubeadm_reset", "win_kubeadm_status", "win_kubeadm_upgrade", "with_progress"),
    ),
    "lookup": ("settings",),
    "callback": ("log", "record"),
}
# The role's other entry points need what the playbooks have worked out.
PUBLIC_ENTRY_POINTS = {"control_plane": "snapshot"}
INTRODUCTION = f"""\
<!-- Written by `make docs` from the plugins' documentation and the roles' argument specs. Edit those. -->

# Roles and plugins

Every name here begins with `{COLLECTION}.`. `ansible-doc` shows the same, with examples. What it lists as
"{INTERNAL.strip()}" only passes state between the collection's own roles, and may change in any release.
The roles' [variables](variables.md) have a page of their own.
"""

Entry = Mapping[str, Any]


def ansible_doc(kind: str) -> dict[str, Entry]:
    names = [f"{COLLECTION}.{name}" for name in PUBLIC[kind]]
    command = [str(VENV / "bin/ansible-doc"), "--json", "--type", kind, *names]
    done = subprocess.run(command, cwd=REPOSITORY, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    found = json.loads(done.stdout)
    return {name: found[f"{COLLECTION}.{name}"] for name in PUBLIC[kind]}


def _text(description: str | list[str]) -> str:
    return markdown(description if isinstance(description, str) else " ".join(description))


def _rows(fields: Mapping[str, Entry], prefix: str = "") -> Iterator[str]:
    for name, field in fields.items():
        traits = [field.get("type", "str")]
        traits += ["required"] if field.get("required") else []
        traits += [f"one of {', '.join(f'`{each}`' for each in field['choices'])}"] if "choices" in field else []
        traits += [f"default `{json.dumps(field['default'])}`"] if field.get("default") is not None else []
        yield f"| `{prefix}{name}` | {'; '.join(traits)} | {_text(field['description'])} |"
        yield from _rows(field.get("suboptions") or field.get("contains") or {}, f"{prefix}{name}.")


def _table(heading: str, fields: Mapping[str, Entry] | None) -> list[str]:
    return ["\n".join([f"| {heading} | Type | Meaning |", "|---|---|---|", *_rows(fields)])] if fields else []


def plugin_section(name: str, entry: Entry) -> list[str]:
    doc = entry["doc"]
    summary = f"{_text(doc['short_description'])}. {_text(doc['description'])}"
    # The callback's settings are those of Ansible's own.
    options = None if name in PUBLIC["callback"] else doc.get("options")
    return [f"### {name}", summary, *_table("Argument", options), *_table("Returns", entry["return"])]


def roles_table() -> str:
    rows = []
    for name, role in ansible_doc("role").items():
        entry_point = PUBLIC_ENTRY_POINTS.get(name, "main")
        rows.append(f"| `{name}` | `{entry_point}` | {_text(role['entry_points'][entry_point]['short_description'])} |")
    return "\n".join(["| Role | Entry point | Does |", "|---|---|---|", *rows])


def current_page() -> str:
    blocks = ["## Roles", roles_table()]
    for kind, heading in KINDS.items():
        blocks.append(f"## {heading}")
        for name, entry in ansible_doc(kind).items():
            blocks += plugin_section(name, entry)
    return INTRODUCTION + "".join(f"\n{block}\n" for block in blocks)


if __name__ == "__main__":
    PAGE.write_text(current_page())
