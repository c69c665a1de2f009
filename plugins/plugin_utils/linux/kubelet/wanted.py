"""What a Linux host's kubelet has, and what it is to have: the settings that are set, over all else that is there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path as FilePath
from typing import Any

from ....module_utils.cluster.snapshot import KUBELET_CONFIGURATION
from ....module_utils.linux import paths
from ....module_utils.linux.kubeadm import render
from ....module_utils.linux.kubelet import scalar
from ....module_utils.linux.state import KubeletRecord
from ....module_utils.merging import merged
from ....module_utils.three_way import Entry, Path, leaves, value_at
from ...kubelet import document, fields, patching
from ...kubelet.document import Document
from ...kubelet.flags import Flags
from ..programs import kubelet, patches
from ..situation import JOIN, Situation
from ..wanted import SYSCTLS_FILE

NODE_IP = "node-ip"
# kubeadm works this out on each host.
_ENDPOINT = "containerRuntimeEndpoint"
# A cluster cannot change these, so its plan leaves them out.
_FOR_LIFE = ("cgroupDriver", "clusterDomain", "rotateCertificates")


@dataclass(frozen=True)
class Kubelet:
    """For a host that has yet to join, nothing is there, and what it is to have is what kubeadm will write."""

    situation: Situation

    @property
    def is_new(self) -> bool:
        return self.situation.host.step == JOIN

    @property
    def is_our_build(self) -> bool:
        return self.is_new or bool(self.earlier.built_by) or str(SYSCTLS_FILE) in self.situation.state.placed

    @cached_property
    def present(self) -> Document | None:
        """None for a file that is missing or damaged."""
        return None if self.is_new else document.read(self._text(paths.KUBELET_CONFIG))

    @cached_property
    def present_flags(self) -> Flags:
        return {} if self.is_new else kubelet.flags_in_file(self._text(paths.KUBELET_FLAGS))

    @cached_property
    def own_paths(self) -> list[Path]:
        """What the host's variables set, as against the cluster's configuration and patches."""
        return list(patching.paths_of(self.situation.site.own_kubelet_fields))

    @cached_property
    def set_paths(self) -> list[Path]:
        site = self.situation.site
        shared = [path for path in leaves(site.extra(KUBELET_CONFIGURATION)) if path[0] not in document.HEAD]
        if site.cluster:
            plan = site.cluster.planned.get(KUBELET_CONFIGURATION)
            shared = [path for path in shared if path[0] in _FOR_LIFE]
            shared += [entry.path for entry in plan.record] if plan else self._clusters_record
        items = [item["patch"] for item in site.settings.kubeadm_patches or () if item["target"] == patching.TARGET]
        found = {*shared, *(path for patch in items for path in patching.paths_of(patch)), *self.own_paths}
        return sorted(found - {(_ENDPOINT,)})

    @property
    def settled_paths(self) -> list[Path]:
        """Those that are set, or that a record says were."""
        record = self.situation.state.kubelet
        return [*self.set_paths, *([entry.path for entry in record.settings] if record else self._clusters_record)]

    @cached_property
    def rendered(self) -> Document:
        """What kubeadm would write, once the cluster's configuration and the host's patches are as they are to be."""
        return self._by_kubeadm(self.situation.site.shared_kubelet_configuration, patches.ours(self.situation))

    @cached_property
    def values(self) -> dict[Path, Any]:
        """Of each setting that is set, or is being taken back. None leaves it out."""
        dropped = {
            entry.path: value_at(self.rendered, entry.path) if entry.replaced is None else entry.replaced
            for entry in self.earlier.settings
            if entry.path not in self.set_paths
        }
        return dropped | {path: value_at(self.rendered, path) for path in self.set_paths}

    @cached_property
    def configuration(self) -> Document:
        if self.present is not None:
            return document.with_values(self.present, self.values, self.rendered)
        endpoint = scalar(self.situation.text_of(paths.KUBELET_INSTANCE_CONFIG), _ENDPOINT)
        return self.rendered | ({_ENDPOINT: endpoint} if endpoint else {})

    @cached_property
    def set_flags(self) -> Flags:
        """An empty list is a flag that has to go, since it would override a setting."""
        site, host, built_by = self.situation.site, self.situation.host, self.earlier.built_by
        is_first = site.is_first_control_plane and bool(self.situation.facts.components)
        extra = kubelet.extra_args(site, built_by or (kubelet.INIT if is_first else kubelet.JOIN))
        found = {
            **(kubelet.registration_flags(site, host, built_by) if built_by else {}),
            **self._address(),
            **{name: values for name, values in extra.items() if name not in kubelet.PASSING_FLAGS},
            **kubelet.custom_flags(site),
        }
        names = [*self.present_flags, *(entry.path[0] for entry in self.earlier.flags if entry.replaced)]
        return {name: [] for name in names if (fields.field_of(name),) in self.overridable_paths} | found

    @cached_property
    def overridable_paths(self) -> list[Path]:
        """Those that a flag would override. The kubelet merges feature gates from both."""
        return [path for path in self.set_paths if path[0] not in ("featureGates", "registerWithTaints")]

    @cached_property
    def flags(self) -> Flags:
        dropped = {entry.path[0]: entry.replaced for entry in self.earlier.flags}
        return {name: values for name, values in (self.present_flags | dropped | self.set_flags).items() if values}

    @cached_property
    def earlier(self) -> KubeletRecord:
        """A host without a record has had what the cluster has on record, and what its patch files of ours hold."""
        situation = self.situation
        if self.is_new:
            return KubeletRecord(built_by=kubelet.JOIN if situation.site.cluster else kubelet.INIT)
        if situation.state.kubelet:
            return situation.state.kubelet
        ours = (path for path in patches.ours(situation) if patches.is_for_kubelet(path))
        texts = [situation.texts.get(path) for path in ours if not patches.is_for_resolver(path)]
        found = {path for text in texts for path in patching.paths_in(text or "")}
        return KubeletRecord([Entry(path) for path in sorted({*self._clusters_record, *found} - {(_ENDPOINT,)})])

    @cached_property
    def record(self) -> KubeletRecord:
        """Only a value of the host's own is kept. Any other follows the cluster's when its setting is dropped."""
        site = self.situation.site
        targets = [item["target"] for item in site.settings.kubeadm_patches or ()]
        has_patches = patching.TARGET in targets if site.is_control_plane else bool(targets)
        settings = {entry.path: entry for entry in self.earlier.settings}
        flags = {entry.path[0]: entry for entry in self.earlier.flags}
        given = [flags.get(name) or Entry((name,), self._own_flag(name)) for name in sorted(self.set_flags)]
        return KubeletRecord(
            [settings.get(path) or Entry(path, self._own_value(path)) for path in self.set_paths],
            [entry for entry in given if entry.replaced or self.set_flags[entry.path[0]]],
            has_patches=has_patches,
            patch_folders=[site.settings.kubeadm_patches_dir] if has_patches or self.own_paths else [],
            built_by=self.earlier.built_by,
        )

    def flags_by_place(self) -> dict[str, list[str]]:
        """As in the host's facts, once kubeadm's file is as it is to be."""
        file, custom = str(paths.KUBELET_FLAGS), [f"--{name}" for name in kubelet.custom_flags(self.situation.site)]
        places = self.situation.facts.kubelet_flags
        gone = [*custom, *(f"--{name}" for name in self.present_flags if name not in self.flags)]
        return {
            **places,
            file: [flag for flag in places.get(file, ()) if flag not in gone],
            "kubelet_custom_flags": custom,
        }

    def passing_patch(self, folder: str) -> dict[str, str]:
        """For one run of kubeadm, which reads the ConfigMap. That gets new settings only after the hosts."""
        site = self.situation.site
        if not site.cluster:
            return {}
        plan = site.cluster.planned.get(KUBELET_CONFIGURATION)
        ours = {*self.values, *(plan.paths if plan else ())} - {(_ENDPOINT,)}
        written = self._by_kubeadm(site.cluster.kubelet_configuration, patches.ours(self.situation))
        is_needed = folder != site.settings.kubeadm_patches_dir or document.changes(written, self.configuration, ours)
        patch = patching.patch_for(self.configuration, ours)
        return {f"{folder}/{patches.PASSING}": render([patch])} if patch and is_needed else {}

    @property
    def _clusters_record(self) -> list[Path]:
        cluster = self.situation.site.cluster
        return [entry.path for entry in cluster.record.get(KUBELET_CONFIGURATION, ())] if cluster else []

    def _text(self, path: FilePath) -> str | None:
        """A full disk leaves kubeadm's files empty, and the turn that it stopped puts back what they held."""
        state = self.situation.state
        saved = state.previous.files if state.previous and (state.switching or state.turn) else {}
        return self.situation.text_of(path) or saved.get(str(path))

    def _by_kubeadm(self, shared: Mapping[str, Any], ours: Mapping[str, str | None]) -> Document:
        situation, cluster = self.situation, self.situation.site.cluster
        authority = {"clientCAFile": str(situation.site.certificates_folder / "ca.crt")}
        defaults = {
            "authentication": {"anonymous": {"enabled": False}, "webhook": {"enabled": True}, "x509": authority},
            "authorization": {"mode": "Webhook"},
            "cgroupDriver": "systemd",
            "clusterDNS": [cluster.dns_address] if cluster and cluster.dns_address else None,
            "clusterDomain": value_at(cluster.configuration, ("networking", "dnsDomain")) if cluster else None,
            "healthzBindAddress": "127.0.0.1",
            "healthzPort": 10248,
            "resolvConf": paths.RESOLVED_RESOLVER if paths.RESOLVED_RESOLVER in situation.facts.resolvers else None,
            "staticPodPath": str(paths.MANIFESTS),
        }
        # It cannot tell these from unset ones.
        forced = {"rotateCertificates": True, "enforceNodeAllocatable": shared.get("enforceNodeAllocatable") or None}
        base = patching.overlaid({}, merged(merged(defaults, shared), forced | document.HEAD))
        folder = FilePath(situation.site.settings.kubeadm_patches_dir)
        files = situation.with_texts(ours).texts_in(folder, at_any_depth=True)
        return patching.patched(base, {FilePath(path).name: text for path, text in files.items()})

    def _address(self) -> Flags:
        """A Node that has the address by other means keeps those."""
        site, facts = self.situation.site, self.situation.facts
        address, present = site.settings.ip, self.present_flags.get(NODE_IP)
        if not address:
            return {}
        if present:
            # A node of both families keeps its address of the other.
            others = [each for each in present[-1].split(",")[1:] if (":" in each) != (":" in address)]
            return {NODE_IP: present if address in present[-1].split(",") else [",".join([address, *others])]}
        node = site.cluster.nodes.get(self.situation.host.node_name) if site.cluster else None
        is_elsewhere = any(f"--{NODE_IP}" in flags for flags in facts.kubelet_flags.values())
        has_it = node.address == address if node else is_elsewhere
        return {} if has_it and not self.earlier.built_by else {NODE_IP: [address]}

    def _own_value(self, path: Path) -> Any:
        if self.present is None:
            return None
        found = value_at(self.present, path)
        # In a build of ours, a value that is in effect came from this very inventory.
        usual = [self._as_it_was_written, *[self.rendered] * self.is_our_build]
        return None if any(document.is_same(path, found, value_at(each, path)) for each in usual) else found

    @cached_property
    def _as_it_was_written(self) -> Document:
        return self._by_kubeadm(self.situation.cluster.kubelet_configuration, {})

    def _own_flag(self, name: str) -> list[str] | None:
        found = self.present_flags.get(name)
        is_ours = self.earlier.built_by and name in kubelet.REGISTRATION_FLAGS
        if found and not is_ours and not (self.is_our_build and sorted(found) == sorted(self.set_flags[name])):
            return found
        address = self.situation.facts.default_address
        return [address] if name == NODE_IP and address and (found or self.earlier.built_by) else None
