"""Steps of a backup and of a restore. `kept` is a folder that gets what a restore replaces, each under its own path."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import socket
import ssl
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Mapping, Sequence
from urllib.parse import urlsplit

from ...cluster.client import ApiError
from ...cluster.nodes import Node, delete_pod, read_pods
from ...cluster.survey import survey
from ...errors import Refusal, refuse_if_any
from ...records import dump
from ...waiting import wait_until
from .. import files, paths
from ..certificates import certificates_in, certificates_in_kubeconfig
from ..control_plane import containers
from ..control_plane.local_api import local_client
from ..control_plane.manifests import STATIC_PODS, Manifest, manifest, manifest_path
from ..etcd import backup_moves, backups
from ..etcd.archive import opened
from ..etcd.client import Etcd
from ..etcd.reading import read_etcd
from ..etcd.snapshot import ARCHIVE, DATABASE, verified
from ..kubeadm import run_kubeadm
from ..state import PREPARED
from .host import Host

_CTR = ("ctr", "--namespace=k8s.io")
_CONTAINER = "mixedfleet-etcd-restore"
_STOP_PATIENCE = 30


def ask_member(host: Host, folder: str) -> dict[str, Any]:
    etcd = Etcd.local()
    if not etcd:
        raise Refusal("etcd is external, or has no manifest here. Take its snapshots with etcd's own tools.")
    backups.refuse_unless_possible(etcd, Path(folder))
    return {"healthy": etcd.is_healthy()}


def read(host: Host, wanted: str, folder: str) -> Any:
    return dump(read_etcd(host.state, wanted, Path(folder)))


def read_piece(host: Host, path: str, offset: int) -> str:
    return base64.b64encode(backup_moves.read_piece(Path(path), offset)).decode()


def write_piece(host: Host, path: str, offset: int, piece: str) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.seek(offset)
        file.write(zlib.decompress(base64.b64decode(piece)))


def read_certificates(host: Host, named: Sequence[str]) -> dict[str, str]:
    """Of certificates' files and of kubeconfigs. A certificate whose key is gone counts for none."""
    return {
        str(path): certificates_in_kubeconfig(files.read(path), "client-certificate")
        if path.suffix == ".conf"
        else certificates_in(files.read(path.with_suffix(".key")) and files.read(path))
        for path in map(Path, named)
    }


def require_room(host: Host, size: int) -> None:
    """Also for the data that is replaced, if that has to be copied from a disk of its own."""
    pod, points = manifest("etcd"), files.mounts_below(Path("/"))
    member = (pod.data_dir if pod else paths.ETCD_DATA) / "member"
    mounts = [{point for point in points if point in path.resolve().parents} for path in (member, paths.RESTORE)]
    copied = sum(path.stat().st_size for path in member.rglob("*")) if mounts[0] != mounts[1] else 0
    backups.require_room(paths.STATE_FOLDER, size + copied)


def require_silence(host: Host, url: str, authority: str, listed: Sequence[str], problem: str) -> None:
    """Of anything with a certificate from `authority`, unless it is at one of the `listed` addresses."""
    context, place = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), urlsplit(url)
    context.check_hostname = False
    context.load_verify_locations(cadata=authority)
    try:
        with context.wrap_socket(socket.create_connection((place.hostname, place.port or 443), timeout=5)) as peer:
            answered = peer.getpeername()[0]
    except OSError:
        return
    refuse_if_any([problem] * (answered not in listed))


def have_images(host: Host, images: Sequence[str], program: str, documents: Sequence[Mapping[str, Any]]) -> None:
    """A registry is asked only for what is missing, since it may have gone down with the cluster."""
    host.shell.attempt("systemctl", "start", "containerd")
    if not set(host.shell.run(*_CTR, "images", "list", "--quiet").split()).issuperset(images):
        run_kubeadm(host.shell, program, "config", "images", "pull", documents=documents)


def build_data(host: Host, image: str, tool: str, options: Sequence[str], lowest: int, margin: int) -> None:
    """With the tool in etcd's own image. The revision becomes `margin` more than the snapshot's, or than `lowest`."""
    restore, copy = host.state.restore, verified(paths.RESTORE)
    if not restore or copy.digest != restore.digest:
        raise Refusal(
            f"The snapshot did not arrive whole: {copy.problem or 'it is another'}. Run the same command again."
        )

    def run(*arguments: str) -> str:
        # One that outlived a killed run would keep the name, and go on writing.
        host.shell.attempt(*_CTR, "tasks", "delete", "--force", _CONTAINER)
        host.shell.attempt(*_CTR, "containers", "delete", _CONTAINER)
        mount = f"--mount=type=bind,src={paths.RESTORE},dst={paths.RESTORE},options=rbind:rw"
        return host.shell.run(*_CTR, "run", "--rm", mount, image, _CONTAINER, tool, "snapshot", *arguments, data="\n")

    database = str(paths.RESTORE / DATABASE)
    revision = json.loads(run("status", database, "--write-out=json"))["revision"]
    bump = max(lowest - revision, 0) + margin
    files.remove(paths.RESTORED_DATA)
    run(
        "restore",
        database,
        f"--data-dir={paths.RESTORED_DATA}",
        *options,
        f"--bump-revision={bump}",
        "--mark-compacted",
    )
    os.sync()
    host.state.restore = replace(restore, stage=PREPARED, revision=revision + bump)
    host.state.save()


def stop(host: Host, node_name: str, kept: str, data_dirs: Sequence[str]) -> None:
    """It does not count on the kubelet, which may be the very thing that is broken."""
    host.shell.attempt("systemctl", "stop", "kubelet")
    set_aside(host, kept, [str(manifest_path(name)) for name in STATIC_PODS])
    containers.stop(STATIC_PODS, node_name, grace=0)
    old = Manifest(files.read(_place(kept, manifest_path("etcd"))) or "")
    data_dir = old.flag("data-dir") or str(paths.ETCD_DATA)
    if not wait_until(lambda: not _servers(data_dir), _STOP_PATIENCE):
        raise Refusal(
            f"Its etcd or API server still runs, as the process {' and '.join(_servers(data_dir))}. "
            "Their manifests are gone, so restart the host. Then run the same command again."
        )
    set_aside(host, kept, [f"{folder}/member" for folder in (old.data_dir, *data_dirs)])


def _servers(data_dir: str) -> list[str]:
    """A workload may be an etcd or an API server too, but not on the host's network."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            program, *flags = (process / "cmdline").read_bytes().decode(errors="replace").split("\0")
            is_server = Path(program).name == "kube-apiserver" or f"--data-dir={data_dir}" in flags
            if is_server and (process / "ns/net").samefile("/proc/self/ns/net"):
                found.append(process.name)
    return found


def set_aside(host: Host, kept: str, replaced: Sequence[str]) -> None:
    """What `kept` has already stays: it is from before the restore, which a later attempt cannot say of its own."""
    for path in filter(os.path.lexists, map(Path, replaced)):
        for folder in (paths.STATE_FOLDER, Path(kept)):
            folder.mkdir(mode=0o700, exist_ok=True)
        _move(path, _place(kept, path))


def place_data(host: Host, data_dir: str) -> None:
    Path(data_dir).mkdir(mode=0o700, parents=True, exist_ok=True)
    _move(paths.RESTORED_DATA / "member", Path(data_dir, "member"))
    if not Path(data_dir, "member").is_dir():
        raise Refusal(f"The restored data is gone from {data_dir}. Mount its disk again, or restore another snapshot.")


def place_files(host: Host, kept: str, replaced: Sequence[str], spared: Sequence[str], swaps: Sequence[Any]) -> None:
    """Those of the archive that the host lacks or that are to be `replaced`, and none in or below `spared`.

    In a manifest, each pattern of `swaps` gives way to its text.
    """
    with opened(paths.RESTORE / ARCHIVE) as archive:
        forced, left = ({archive.real(Path(path)) for path in named} for named in (replaced, spared))
        for link, target in archive.links.items():
            if not os.path.lexists(link) and left.isdisjoint((target, *link.parents)):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
        for path, entry in archive.files.items():
            if path not in forced and (path.exists() or not left.isdisjoint((path, *path.parents))):
                continue
            text = archive.text(path)
            for pattern, new in swaps if path.parent == archive.real(paths.MANIFESTS) else ():
                text = re.sub(pattern, new, text)
            if files.read(path) != text:
                set_aside(host, kept, [str(path)])
                with files.replacing(path, entry.mode & 0o777) as file:
                    file.write(text.encode(errors="surrogateescape"))
                    os.fchown(file.fileno(), entry.uid, entry.gid)


def give_file(host: Host, kept: str, path: str, piece: str, replaces: bool) -> bool:
    file, content = Path(path), zlib.decompress(base64.b64decode(piece))
    if file.exists() and (not replaces or file.read_bytes() == content):
        return False
    set_aside(host, kept, [path])
    with files.replacing(file, 0o600) as written:
        written.write(content)
    return True


def read_restored(host: Host, revision: int) -> dict[str, Any]:
    """The kubelets soon write over what the snapshot said of them, but the first revision stays for some minutes."""
    client = local_client()
    now = list(client.items("/api/v1/nodes"))
    try:
        then = client.get("/api/v1/nodes", resourceVersion=revision, resourceVersionMatch="Exact")["items"]
    except ApiError as error:
        if error.code != 410:
            raise
        then = now
    return {
        "survey": dump(survey(client)),
        "nodes": dump(list(map(Node.from_api, then))),
        "machines": [{raw["metadata"]["name"]: _machine(raw) for raw in nodes} for nodes in (then, now)],
    }


def delete_mirror_pods(host: Host) -> None:
    """The snapshot's say that servers are ready, whether or not they exist. A kubelet makes those that do again."""
    client = local_client()
    for pod in read_pods(client, "kube-system"):
        if pod.owner_kind == "Node" and pod.name in [f"{name}-{pod.node}" for name in STATIC_PODS]:
            delete_pod(client, pod, grace_period=0)


def patch_node(host: Host, name: str, metadata: Mapping[str, Any]) -> None:
    local_client().patch(f"/api/v1/nodes/{name}", {"metadata": metadata})


def _machine(node: Mapping[str, Any]) -> Any:
    return node.get("status", {}).get("nodeInfo", {}).get("machineID")


def _place(kept: str, path: Path) -> Path:
    return Path(kept, path.relative_to("/"))


def _move(source: Path, destination: Path) -> None:
    """Also to another disk. A destination that exists is whole, and is never written over."""
    if os.path.lexists(source) and not os.path.lexists(destination):
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            source.rename(destination)
        except OSError:
            partial = destination.with_name(f".{destination.name}.part")
            files.remove(partial)
            try:
                (shutil.copytree if source.is_dir() else shutil.copy2)(source, partial)
                os.sync()
                partial.rename(destination)
            finally:
                files.remove(partial)
        os.sync()
    files.remove(source)
