"""Takes a host that is not a node to where kubeadm can start. Every step compares first."""

from __future__ import annotations

import re
from pathlib import Path

from ..errors import Refusal
from . import downloads, files, host_files, kubelet, paths, selinux
from .facts import BINARY, JOIN
from .foreign_config import foreign_text, is_kept
from .host_files import HEADER
from .images import import_images
from .job import Job
from .kubeadm import run_kubeadm
from .packages.programs import NAMES, release_folder
from .patches import check_resolver
from .runtime_programs import Release, containerd_version, releases, try_extra_config, unpack
from .shell import last_lines, which
from .state import State

FSTAB = Path("/etc/fstab")
_PROXY_FILE = paths.CONTAINERD_CONFIG.with_name("proxy.env")
_NEEDED_CNI_PLUGINS = ("bridge", "host-local", "loopback", "portmap")


class Preparation:
    def __init__(self, job: Job, state: State) -> None:
        self.job, self.shell, self.state = job, job.shell, state
        self.changes: list[str] = []

    def run(self) -> list[str]:
        if self.job.host.step != JOIN:
            return []
        check_resolver(self.job.site, self.job.host, kubelet.flags(self.shell))
        uses_containerd = self.job.site.uses_containerd
        self._kubernetes()
        for release in self._releases():
            if uses_containerd or release.name not in ("containerd", "runc"):
                self._unpack(release)
        if uses_containerd:
            try_extra_config(self.shell, self.job.site.settings.containerd_extra_config)
        # Only now that every download is verified. Until here, this process alone trusts them.
        self._authorities()
        self._kernel()
        self._swap()
        self._selinux()
        if uses_containerd:
            self._containerd()
        self.changes += import_images(self.job)
        self._enable("kubelet")
        return self.changes

    def _must(self, change: str) -> bool:
        """Notes a change, and tells whether to really make it."""
        self.changes.append(change)
        return not self.job.check_mode

    def _claim(self, path: Path) -> bool:
        """Records a program as ours before it is written, unless somebody else's is there."""
        if str(path) not in self.state.placed and not path.exists():
            self.state.placed[str(path)] = None
            self.state.save()
        return str(path) in self.state.placed

    def _place(self, path: Path, text: str, mode: int = 0o644, restarts_containerd: bool = False) -> None:
        if files.read(path) != text and self._must(f"write {path}"):
            self.state.placed.setdefault(str(path), files.read(path))
            self.state.containerd_restart_due |= restarts_containerd or "containerd" in str(path)
            self.state.save()
            files.write(path, text, mode)

    def _kubernetes(self) -> None:
        job = self.job
        installation = job.installation(required=NAMES)
        wanted = {name: job.target for name in installation.programs if installation.versions.get(name) != job.target}
        self.changes += installation.download({**wanted, "kubeadm": job.target}, job.check_mode)
        if job.site.joining_kubeadm(job.target) != job.target:
            self.changes += installation.download({"kubeadm": job.site.joining_kubeadm(job.target)}, job.check_mode)
        if wanted and self._must(f"install {', '.join(wanted)} {job.target}"):
            for name in wanted:
                self._claim(Path(installation.programs[name].path))
            installation.install(wanted, installation.holds())
        if not job.check_mode:
            installation.follow(job.target)
        program, unit = installation.programs["kubelet"], paths.UNITS / "kubelet.service"
        if program.method == BINARY and (str(unit) in self.state.placed or not self._has_unit("kubelet")):
            self._place(unit, host_files.kubelet_unit(program.path))

    def _releases(self) -> list[Release]:
        """A program that somebody else installed stays as it is."""
        site, glibc = self.job.site, tuple(self.job.host.glibc)

        def is_present(name: str) -> bool:
            plugins = (paths.CNI_PROGRAMS / plugin for plugin in _NEEDED_CNI_PLUGINS)
            return all(map(Path.exists, plugins)) if name == "cni" else bool(which(name))

        return [
            release
            for release in releases(site.settings, site.mirrors, self.job.host.architecture, glibc)
            if not is_present(release.name)
            or self.state.archives.get(release.name) not in (None, release.download.path)
        ]

    def _unpack(self, release: Release) -> None:
        if not self._must(f"install {release.download.name}"):
            downloads.probe(release.download)
            return
        downloaded = paths.OURS / "download"
        downloads.fetch(release.download, downloaded, 0o600)
        self.state.archives[release.name] = ""
        self.state.containerd_restart_due |= release.name == "containerd"
        self.state.save()
        unpack(release, downloaded, self._claim)
        downloaded.unlink()
        self.state.archives[release.name] = release.download.path
        self.state.save()

    def _authorities(self) -> None:
        folder, update = host_files.TRUST_STORES[self.job.host.family]
        for thumbprint, pem in self.job.site.authorities.items():
            self._place(Path(folder, f"mixedfleet-{thumbprint}.crt"), pem, restarts_containerd=True)
        if self.job.site.authorities and not self.job.check_mode:
            self.shell.run(update)

    def _kernel(self) -> None:
        values = host_files.sysctls(self.job.site.subnets)
        self._place(Path("/etc/modules-load.d/mixedfleet.conf"), HEADER + "\n".join(host_files.MODULES) + "\n")
        # This name sorts after 99-sysctl.conf, in which hardening guides turn forwarding off.
        lines = "".join(f"{name} = {value}\n" for name, value in values.items())
        self._place(Path("/etc/sysctl.d/99-zz-mixedfleet.conf"), HEADER + lines)
        if not self.job.check_mode:
            self.shell.run("modprobe", "--all", *host_files.MODULES)
        for name, value in values.items():
            path = Path("/proc/sys", *name.split("."))
            if (files.read(path) or "").strip() != value and self._must(f"set {name} to {value}"):
                path.write_text(value)

    def _swap(self) -> None:
        if not self.job.site.kubelet_configuration.get("failSwapOn", True):
            return
        fstab = files.read(FSTAB) or ""
        is_on = len((files.read(Path("/proc/swaps")) or "").splitlines()) > 1
        if (is_on or host_files.fstab_without_swap(fstab) != fstab) and self._must("turn swap off"):
            # zram and partitions that systemd finds by itself are in no fstab.
            self.state.masked_swap |= self.shell.unit("swap.target", "LoadState")["LoadState"] != "masked"
            self.state.save()
            self.shell.run("systemctl", "mask", "swap.target")
            if is_on:
                self.shell.run("swapoff", "--all")
            if fstab:
                files.write(FSTAB, host_files.fstab_without_swap(fstab))

    def _selinux(self) -> None:
        if self.job.site.settings.preinstall_selinux_state != "permissive":
            return
        config = files.read(selinux.CONFIG)
        if config:
            self._place(selinux.CONFIG, selinux.permissive(config))
        if selinux.enforces_now() and self._must("make SELinux permissive"):
            self.shell.run("setenforce", "0")

    def _containerd(self) -> None:
        unit = paths.UNITS / "containerd.service"
        if str(unit) in self.state.placed or not self._has_unit("containerd"):
            self._place(unit, host_files.containerd_unit(which("containerd") or f"{paths.PROGRAMS}/containerd"))
        self._containerd_config()
        for folder, text in self.job.site.registries.hosts_files().items():
            # Every containerd for Linux knows a port after a colon, and only newer ones the other spelling.
            self._place(paths.REGISTRY_HOSTS / re.sub(r"_([0-9]+)_$", r":\1", folder) / "hosts.toml", text, 0o600)
        if self.job.site.proxy_environment or str(_PROXY_FILE) in self.state.placed:
            self._place(_PROXY_FILE, host_files.environment_file(self.job.site.proxy_environment), 0o600)
            drop_in = paths.UNITS / "containerd.service.d/mixedfleet-proxy.conf"
            self._place(drop_in, f"{HEADER}[Service]\nEnvironmentFile={_PROXY_FILE}\n")
        self._enable("containerd")
        is_active = self.shell.unit("containerd", "ActiveState")["ActiveState"] == "active"
        if (self.state.containerd_restart_due or not is_active) and self._must("start containerd"):
            self.shell.run("systemctl", "daemon-reload")
            if not self.shell.attempt("systemctl", "restart", "containerd").ok:
                log = last_lines(kubelet.log(self.shell, "containerd"), 8)
                raise Refusal(f"containerd does not start. Check containerd_extra_config. Its log ends:\n{log}")
            self.state.containerd_restart_due = False
            self.state.save()

    def _containerd_config(self) -> None:
        site, present = self.job.site, files.read(paths.CONTAINERD_CONFIG) or ""
        if is_kept(foreign_text(self.state), site):
            return
        registry = site.registries.registry_table(str(paths.REGISTRY_HOSTS)) if site.registries.are_set else {}
        version = containerd_version(self.shell) or site.settings.containerd_version
        extra = {**host_files.data_folders(present), **site.settings.containerd_extra_config}
        # Registry passwords may be among the extra settings.
        text = host_files.containerd_config(version, self._sandbox_image(), site.uses_systemd_cgroups, extra, registry)
        self._place(paths.CONTAINERD_CONFIG, text, 0o600)

    def _sandbox_image(self) -> str:
        kubeadm, repository = release_folder(self.job.target) / "kubeadm", self.job.site.image_repository
        if self.job.check_mode and not kubeadm.exists():
            return ""
        options = [
            f"--kubernetes-version={self.job.target}",
            *([f"--image-repository={repository}"] if repository else []),
        ]
        images = run_kubeadm(self.shell, kubeadm, "config", "images", "list", *options).split()
        return next(image for image in images if "/pause:" in image)

    def _has_unit(self, name: str) -> bool:
        return self.shell.unit(name, "LoadState")["LoadState"] != "not-found"

    def _enable(self, name: str) -> None:
        if self.shell.unit(name, "UnitFileState")["UnitFileState"] != "enabled" and self._must(f"enable {name}"):
            self.shell.run("systemctl", "enable", name)
