"""Has kubeadm renew copies of the control plane's certificates, so that a failure touches none that is in use."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from ...errors import Refusal
from .. import files, kubelet, paths
from ..kubeadm import Document, render, run_kubeadm
from ..shell import Shell, last_lines

_CONFIG = Path("/renewal.yaml")


def sign(
    shell: Shell, program: str, documents: Sequence[Document], root: Path, signers: list[Path], renewed: list[Path]
) -> None:
    """The new files are at their paths below `root`. kubeadm passes over each certificate that it does not find."""
    try:
        for path in (*signers, *renewed):
            files.mirror(path, files.below(root, path))
        files.write(files.below(root, _CONFIG), render(documents))
        said = run_kubeadm(shell, program, "certs", "renew", "all", f"--rootfs={root}", f"--config={_CONFIG}")
    finally:
        for path in signers:
            files.remove(files.below(root, path))
    if paths.ROOTS_KUBECONFIG in renewed:
        _pass_on(files.below(root, paths.ADMIN_KUBECONFIG), files.below(root, paths.ROOTS_KUBECONFIG))
    left = [str(path) for path in renewed if files.read(path) == files.read(files.below(root, path))]
    if left:
        raise Refusal(f"kubeadm has not renewed {', '.join(left)}. It says:\n{last_lines(said)}")


def _pass_on(source: Path, copy: Path) -> None:
    """All else in the copy may be the operator's own."""
    new, text = files.read(source), files.read(copy) or ""
    for key in ("client-certificate-data", "client-key-data"):
        if old := kubelet.scalar(text, key):
            text = text.replace(old, kubelet.scalar(new, key))
    files.write(copy, text)
