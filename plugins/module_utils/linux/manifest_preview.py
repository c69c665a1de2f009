"""Has kubeadm say, in a dry run, which manifests it would write. The controller compares them: it can read YAML."""

from __future__ import annotations

import re
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Dict, List, Mapping, Optional, Sequence

from ..errors import Refusal
from ..release.versions import Version
from . import files, paths
from .control_plane.manifests import component_versions, digests, manifest
from .job import Job
from .kubeadm import run_kubeadm
from .kubeadm_config import PATCH_MARK, Document, cluster_documents, rewritten_components, upgrade_document
from .packages.programs import find_programs, release_folder
from .patches import our_patches
from .site import Site
from .state import State

# What a dry run is given. PLAIN leaves out the patches, and all that the cluster's configuration adds to a pod.
PLAIN, PRESENT, PLANNED, ECHO = "plain", "present", "planned", "echo"
_ADDITIONS = ("extraArgs", "extraEnvs", "extraVolumes", "imageRepository")
_ENDPOINT = re.compile(r"advertise-address\.endpoint[\"']?:\s*[\"']?\[?([0-9A-Fa-f.:]+)\]?:([0-9]+)")


@dataclass(frozen=True)
class DryRun:
    kubeadm: Version
    given: str
    manifests: Dict[str, str] = field(default_factory=dict)
    error: str = ""


@dataclass(frozen=True)
class Preview:
    # The text of each manifest that the upgrade replaces.
    manifests: Dict[str, str] = field(default_factory=dict)
    # Those that have not changed since kubeadm wrote them for us, or since an upgrade of them began.
    untouched: List[str] = field(default_factory=list)
    dry_runs: List[DryRun] = field(default_factory=list)
    # The dry run that is most like the upgrade; None when there is no kubeadm.
    planned: Optional[DryRun] = None
    # The text of each patch that the upgrade applies, by its file's name, and of each that is there now.
    patches: Dict[str, str] = field(default_factory=dict)
    present_patches: Dict[str, str] = field(default_factory=dict)
    has_external_ca: bool = False
    # Why a kubeadm that was asked for could not be had.
    troubles: List[str] = field(default_factory=list)


def patch_folder(site: Site, target: Version) -> Path:
    """An UpgradeConfiguration of the operator's may name another folder than ours."""
    ours = {"patches": {"directory": site.settings.kubeadm_patches_dir}}
    return Path(upgrade_document(site, target, ours)["apply"].get("patches", ours["patches"])["directory"])


def preview(job: Job, state: State, borrowed: Sequence[Version], echo: Mapping[str, str]) -> Preview:
    """`borrowed` are kubeadm releases to download for the occasion. `echo` are patches for one more dry run."""
    folder = patch_folder(job.site, job.target)
    present = {path.name: files.read(path) or "" for path in folder.rglob("*") if path.is_file()}
    changes = {
        path.name: text for path, text in our_patches(job.site.settings, job.host).items() if path.parent == folder
    }
    patches = {name: text for name, text in {**present, **changes}.items() if text is not None}
    if not job.host.needs_control_plane_upgrade:
        return Preview(patches=patches, present_patches=present)
    found = {name: manifest(name) for name in rewritten_components(job.site)}
    troubles: list[str] = []
    with ExitStack() as stack:
        kubeadms = _at_hand(job)
        for version in set(borrowed) - set(kubeadms):
            # Beside our own programs, since hardened hosts run none from /tmp or /var.
            lent = stack.enter_context(tempfile.TemporaryDirectory(prefix=".mixedfleet-", dir=paths.OURS.parent))
            try:
                kubeadms[version] = job.installation(required=["kubeadm"]).lend("kubeadm", version, Path(lent))
            except Refusal as refusal:
                troubles.append(f"kubeadm {version} could not be had. {refusal}")
        nearest = max(kubeadms, key=lambda v: (v == job.target, v.minors_ahead_of(job.target) <= 0, v), default=None)
        givens = {PLAIN: {}, PLANNED: patches, **({PRESENT: present} if present != patches else {})}
        wanted = [(version, given, texts) for version in kubeadms for given, texts in givens.items()]
        wanted += [(nearest, ECHO, dict(echo))] if nearest and echo else []
        runs = [_dry_run(job, kubeadms[version], DryRun(version, given), texts) for version, given, texts in wanted]
    return Preview(
        manifests={name: pod.text for name, pod in found.items() if pod},
        untouched=[name for name, digest in digests(found).items() if state.manifests.get(name) == digest],
        dry_runs=runs,
        planned=next((run for run in runs if (run.kubeadm, run.given) == (nearest, PLANNED)), None),
        patches=patches,
        present_patches=present,
        has_external_ca=_lacks_key(job, "ca"),
        troubles=troubles,
    )


def kept_patches(patches: Mapping[str, str]) -> dict[str, str]:
    """Those that came from kubeadm_patches, in the order of that list."""
    return {name: patches[name] for name in sorted(patches) if PATCH_MARK in name}


def _at_hand(job: Job) -> dict[Version, Path]:
    """A half-done upgrade leaves manifests of two releases, and a kubeadm may have written those of an older one."""
    versions = [*filter(None, component_versions().values()), job.target]
    staged = {version.upstream: release_folder(version) / "kubeadm" for version in versions}
    found = {version: program for version, program in staged.items() if program.exists()}
    installed = find_programs(job.shell).get("kubeadm")
    return {installed.version: Path(installed.path), **found} if installed and installed.version else found


def _dry_run(job: Job, kubeadm: Path, run: DryRun, patches: Mapping[str, str]) -> DryRun:
    phases = [("control-plane", "all"), *([] if job.cluster.external_etcd else [("etcd", "local")])]
    with tempfile.TemporaryDirectory(prefix="mixedfleet-") as temporary:
        output, folder = Path(temporary, "manifests"), Path(temporary, "patches")
        for made in (output, folder):
            made.mkdir()
        for name, text in patches.items():
            files.write(folder / name, text)
        init, configuration = cluster_documents(job.cluster, run.kubeadm, _init(job, folder))
        documents = [init, _plain(configuration) if run.given == PLAIN else configuration]
        try:
            for phase in phases:
                run_kubeadm(
                    *(job.shell, kubeadm, "init", "phase", *phase, "--dry-run"),
                    documents=documents,
                    env={"KUBEADM_INIT_DRYRUN_DIR": str(output)},
                    wrapper=_hiding_certificates(job),
                )
        except Refusal as refusal:
            return replace(run, error=str(refusal).replace(str(folder), str(patch_folder(job.site, job.target))))
        return replace(run, manifests={path.stem: path.read_text("utf-8") for path in output.rglob("*.yaml")})


def _init(job: Job, patches: Path) -> Document:
    """An upgrade takes the address from this annotation too."""
    server = manifest("kube-apiserver")
    noted = _ENDPOINT.search(server.text if server else "")
    address, port = noted.groups() if noted else (job.host.address, 6443)
    return {
        "localAPIEndpoint": {"advertiseAddress": address, "bindPort": int(port)},
        "nodeRegistration": {"name": job.host.node_name, "criSocket": paths.CONTAINERD_SOCKET},
        "patches": {"directory": str(patches)},
    }


def _plain(section: Any) -> Any:
    if not isinstance(section, Mapping):
        return section
    return {key: _plain(value) for key, value in section.items() if key not in _ADDITIONS}


def _certificates(job: Job) -> Path:
    return Path(job.cluster.configuration.get("certificatesDir") or paths.PKI)


def _lacks_key(job: Job, authority: str) -> bool:
    folder = _certificates(job)
    return (folder / f"{authority}.crt").exists() and not (folder / f"{authority}.key").exists()


def _hiding_certificates(job: Job) -> Sequence[object]:
    """Where a CA's key is kept elsewhere, `init` asks for files that only a new cluster's first host has."""
    if not _lacks_key(job, "ca") and not _lacks_key(job, "front-proxy-ca"):
        return ()
    return ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', _certificates(job))
