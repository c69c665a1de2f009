"""The programs around Kubernetes, and the releases that they come from."""

from __future__ import annotations

import re
import shutil
import tarfile
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, Mapping

from ..errors import Refusal
from ..release.downloads import Download, Mirrors
from ..release.versions import Version
from ..runtime.containerd import IGNORED_KEY_REMEDY, ignored_key_pattern, trial_file
from . import files, paths
from .settings import LinuxSettings
from .shell import Shell, last_lines

# containerd's usual build is linked against this glibc, which RHEL 9 and older lack.
_CONTAINERD_GLIBC = (2, 35)


@dataclass(frozen=True)
class Release:
    name: str
    download: Download
    folder: Path


def releases(wanted: LinuxSettings, mirrors: Mirrors, architecture: str, glibc: tuple[int, ...]) -> list[Release]:
    system = f"linux-{architecture}"
    build = "containerd" if glibc >= _CONTAINERD_GLIBC else "containerd-static"
    containerd, cni, crictl = wanted.containerd_version, wanted.cni_version, wanted.crictl_version
    runc = mirrors.github("opencontainers/runc", wanted.runc_version, f"runc.{architecture}", None)
    downloads = {
        "containerd": mirrors.github(
            "containerd/containerd", containerd, f"{build}-{containerd}-{system}.tar.gz", ".sha256sum"
        ),
        "runc": replace(runc, checksum_url=runc.url.rpartition("/")[0] + "/runc.sha256sum"),
        "cni": mirrors.github("containernetworking/plugins", cni, f"cni-plugins-{system}-{cni.tag}.tgz", ".sha256"),
    }
    if crictl:
        name = f"crictl-{crictl.tag}-{system}.tar.gz"
        downloads["crictl"] = mirrors.github("kubernetes-sigs/cri-tools", crictl, name, ".sha256")
    folders = {"runc": Path("/usr/local/sbin"), "cni": paths.CNI_PROGRAMS}
    return [Release(name, download, folders.get(name, paths.PROGRAMS)) for name, download in downloads.items()]


def containerd_version(shell: Shell) -> Version | None:
    printed = re.search(r" v?([0-9]+\.[0-9]+\.[0-9]+)", shell.attempt("containerd", "--version").stdout)
    return Version.parse(printed[1]) if printed else None


def try_extra_config(shell: Shell, extra: Mapping[str, Any]) -> None:
    """In check mode, a new host has no containerd to ask."""
    version = containerd_version(shell) if extra else None
    if version is None:
        return
    with tempfile.NamedTemporaryFile(prefix="mixedfleet-", suffix=".toml", buffering=0) as trial:
        trial.write(trial_file(version, extra).encode())
        dump = shell.attempt("containerd", "--config", trial.name, "config", "dump")
    if not dump.ok:
        raise Refusal(
            f"containerd {version} cannot read containerd_extra_config. Correct it:\n{last_lines(dump.stderr, 3)}"
        )
    ignored = ", ".join(re.findall(ignored_key_pattern(extra), dump.stderr))
    if ignored:
        raise Refusal(
            f"containerd_extra_config has keys that containerd {version} does not know: {ignored}. {IGNORED_KEY_REMEDY}"
        )


def unpack(release: Release, downloaded: Path, claim: Callable[[Path], bool]) -> None:
    """Takes only programs, by their base names, and only those that `claim` allows."""
    if not release.download.name.endswith("gz"):
        if claim(release.folder / release.name):
            files.copy(downloaded, release.folder / release.name)
        return
    with tarfile.open(downloaded) as tar:
        for member in tar:
            destination = release.folder / Path(member.name).name
            program = tar.extractfile(member) if member.isfile() and member.mode & 0o100 else None
            if program and claim(destination):
                with files.replacing(destination, 0o755) as file:
                    shutil.copyfileobj(program, file)
