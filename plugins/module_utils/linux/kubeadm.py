"""Runs kubeadm."""

from __future__ import annotations

import json
import os
import re
from typing import Any, Mapping, Sequence

from ..errors import Refusal
from ..release.versions import Version
from . import kubelet, paths
from .packages.programs import release_folder
from .shell import Shell, last_lines

Document = Mapping[str, Any]

# Stands for the pause image's tag in a file that is planned before kubeadm is on the host.
PAUSE_TAG = "<the tag that kubeadm names>"


def render(documents: Sequence[Document]) -> str:
    """JSON is YAML too."""
    return "---\n".join(json.dumps(document, indent=1, default=str) + "\n" for document in documents)


def pause_tag(shell: Shell, version: str) -> str:
    staged = release_folder(Version.parse(version)) / "kubeadm"
    # A node that others built has none staged.
    program = staged if staged.exists() else "kubeadm"
    images = run_kubeadm(shell, program, "config", "images", "list", f"--kubernetes-version={version}").split()
    return next(image for image in images if "/pause:" in image).rpartition(":")[2]


def run_kubeadm(
    shell: Shell,
    program: object,
    *arguments: str,
    documents: Sequence[Document] = (),
    env: Mapping[str, str] | None = None,
    wrapper: Sequence[object] = (),
) -> str:
    """The configuration may hold secrets, so it is a file in memory that has no name and ends with its readers."""
    # kubeadm would send the cluster's traffic to a proxy, and copy the proxy's password into the static pods.
    no_proxy = {name: "" for name in os.environ if name.lower().endswith("_proxy")}
    with open(os.memfd_create("kubeadm-config"), "w", encoding="utf-8") as config, open(
        os.memfd_create("kubeadm-output"), "r+", encoding="utf-8", errors="replace"
    ) as output:
        config.write(render(documents))
        config.flush()
        options = [f"--config=/proc/self/fd/{config.fileno()}"] if documents else []
        # A pipe would kill kubeadm in mid-step if this process were killed.
        outcome = shell.attempt(
            *("sh", "-c", f'exec "$@" >>/proc/self/fd/{output.fileno()} 2>&1', "sh"),
            *(*wrapper, program, *arguments, *options),
            env={**no_proxy, "PATH": ":".join(paths.PROGRAM_FOLDERS), **(env or {})},
            descriptors=(config.fileno(), output.fileno()),
        )
        text = output.read()
    if not outcome.ok:
        raise failure(shell, " ".join(word for word in arguments if not word.startswith("-")), text)
    return text


def failure(shell: Shell, command: str, output: str) -> Refusal:
    lines = [line for line in output.splitlines() if not line.startswith(("To see the stack trace", '{"level":"warn"'))]
    ending = last_lines("\n".join(lines))
    waited = re.search(r"kubelet-check|control-plane-check|wait-control-plane|kubelet-start|kubelet-wait", ending)
    log = f"\nThe kubelet's log ends:\n{kubelet.log(shell)}" if waited else ""
    return Refusal(f"`kubeadm {command}` failed:\n{ending}{log}\nCorrect that, then run the same command again.")
