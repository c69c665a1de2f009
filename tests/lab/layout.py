"""Where things are: the cache, a lab's folder, and its hosts' names and addresses."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from tests.lab.shell import LabError

SOURCE = Path(__file__).resolve().parent
REPOSITORY = SOURCE.parents[1]
FILES = SOURCE / "files"
CACHE = Path.home() / ".cache/mixedfleet-lab"
RUNTIME = Path("/run")

VERSIONS = ("1.32.3", "1.33.4", "1.34.3")
DEFAULT_VERSION = "1.33.4"
# The oldest supported minor enters the cache only with the first lab that asks for it.
ALL_VERSIONS = ("1.31.4", *VERSIONS)
CONTAINERD_MAJORS, DEFAULT_CONTAINERD = (1, 2), 2

GATEWAY = "10.77.0.1"
MIRROR_URL = f"http://{GATEWAY}"
APT_HOST = "pkgs.k8s.io"
# Hosts resolve these names to the lab. They have no DNS and no way out.
SERVED_NAMES = (
    *("registry.k8s.io", "ghcr.io", "registry-1.docker.io", "mcr.microsoft.com", "quay.io"),
    *("images.lab.test", APT_HOST),
)
SITE_ADDRESS, SITE_NAME = "10.77.0.2", "site.lab.test"
API_PORT = 6443
HOST_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Nothing in a host may reboot the machine, load a module, set the clock or reach a device.
DROP_CAPABILITIES = ("setpriv", "--bounding-set", "-sys_boot,-sys_module,-sys_time,-sys_rawio")

KINDS = ("cp", "linux", "win")
MOST_HOSTS_OF_A_KIND = 240


@dataclass(frozen=True, order=True)
class Host:
    kind: str
    number: int
    lab: Path

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.number}"

    @property
    def is_windows(self) -> bool:
        return self.kind == "win"

    @property
    def address(self) -> str:
        """cp-1 is 10.77.0.11, linux-1 is 10.77.1.11 and win-1 is 10.77.2.11."""
        return f"10.77.{KINDS.index(self.kind)}.{10 + self.number}"

    @property
    def mac(self) -> str:
        return f"02:00:00:01:{KINDS.index(self.kind):02x}:{self.number:02x}"

    @property
    def ansible_ports(self) -> tuple[int, ...]:
        return (5985, 5986) if self.is_windows else (22,)

    @property
    def folder(self) -> Path:
        return self.lab / "hosts" / self.name

    @property
    def own_inventory(self) -> Path:
        """Only a guest has one. It is in no other."""
        return self.lab / "state/guests" / f"{self.name}.yml"

    @property
    def firmware(self) -> Path:
        return self.folder / "firmware"

    @property
    def disk(self) -> Path:
        """Every file that differs from the cached root filesystem. Write it only while off."""
        return self.folder / "upper"

    @property
    def memory_disk(self) -> Path:
        """Only a host whose disk can fill up has this mount point."""
        return self.folder / "memory"

    @property
    def windows_state(self) -> Path:
        """/var/lib/windows, which is safe to write from outside at any time."""
        return self.folder / "volumes/var/lib/windows"

    @property
    def keytab(self) -> Path:
        """Only a member of the domain has one."""
        return self.windows_state / "krb5.keytab"


@dataclass(frozen=True)
class LabFolder:
    path: Path

    @property
    def identity(self) -> str:
        return "mixedfleet-" + hashlib.sha256(bytes(self.path)).hexdigest()[:10]

    @property
    def state(self) -> Path:
        return self.path / "state"

    @property
    def network(self) -> Path:
        return self.state / "network"

    @property
    def mirror(self) -> Path:
        return self.state / "mirror"

    @property
    def proxy(self) -> Path:
        return self.state / "proxy"

    @property
    def domain(self) -> Path:
        return self.state / "domain"

    @property
    def public_ca(self) -> Path:
        return self.network / "cert.pem"

    @property
    def site_ca(self) -> Path:
        return self.state / "site/ca.pem"

    @property
    def kubespray_record(self) -> Path:
        """What the cluster was like before. It exists while the cluster is like kubespray's."""
        return self.state / "kubespray.json"

    @property
    def containerd_record(self) -> Path:
        """The major version of containerd that `up` chose for the Linux hosts."""
        return self.state / "containerd"

    @property
    def ssh(self) -> Path:
        """Outside the lab's folder, because a socket's path may have only 108 bytes."""
        return RUNTIME / self.identity

    @property
    def signpost(self) -> Path:
        """A link to the lab's folder, by which other labs find it."""
        return self.ssh / "lab"

    @property
    def marker(self) -> Path:
        """`down` deletes nothing in a folder that lacks this file."""
        return self.state / "mixedfleet-lab"

    def name_host(self, name: str) -> Host:
        match = re.fullmatch(r"(cp|linux|win)-([1-9][0-9]*)", name)
        if not match or int(match[2]) > MOST_HOSTS_OF_A_KIND:
            raise LabError(
                f"{name!r} is not a host name. Use cp-N, linux-N or win-N, with N from 1 to {MOST_HOSTS_OF_A_KIND}."
            )
        return Host(match[1], int(match[2]), self.path)

    def hosts(self, *kinds: str) -> list[Host]:
        found = sorted(self.name_host(folder.name) for folder in self.path.glob("hosts/*-*"))
        return [host for host in found if not kinds or host.kind in kinds]

    def host(self, name: str) -> Host:
        known = {host.name: host for host in self.hosts()}
        if name not in known:
            raise LabError(f"{self.path} has no host {name!r}. It has {', '.join(known)}.")
        return known[name]


def started_labs() -> list[LabFolder]:
    """Every lab that `down` has not ended since the machine's boot."""
    return [LabFolder(link.readlink()) for link in sorted(RUNTIME.glob("mixedfleet-*/lab"))]


def kubernetes_program(version: str, name: str) -> Path:
    return CACHE / f"k8s-{version}/bin" / name
