"""A control-plane host in memory, with manifests and certificates such as kubeadm writes."""

from __future__ import annotations

import inspect
import json
from dataclasses import replace
from pathlib import Path

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane.manifests import (
    STATIC_PODS,
    Manifest,
    manifest_path,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane.replacement import staged
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps import control_plane
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import image_version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.drift import CERTIFICATES
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import change
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.remote import Answer

from tests.unit.plugin_utils.control_plane import kubeadm
from tests.unit.plugin_utils.linux.host import Host

# Every component exits on this one.
UNKNOWN_FLAG = "no-such-flag"
_SAVED_COREDNS = f"{paths.CONTROL_PLANE_CHANGE}/coredns.json"


class ControlPlaneHost(Host):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.restarts, self.dry_runs = [], 0
        # The image repository and the patches that CoreDNS was last written with.
        self.coredns = None

    def write_control_plane(self, documents):
        """As `kubeadm init` and `kubeadm join` do."""
        for name, text in kubeadm.manifests(documents, self._patches(documents)).items():
            self.files[str(manifest_path(name))] = text
        for name, certificate in CERTIFICATES.items():
            for ending in ("crt", "key"):
                self.files.setdefault(f"{paths.PKI}/{certificate.authority}.{ending}", "made")
            self._issue(name, documents)
        self.coredns = self._coredns(documents)

    def change_settings(self, site):
        """As the role does. A failure is put back, and raised."""
        self.carry_out(change.put_back(self.situation(site)))
        plan = change.change(self.situation(site), self.send)
        try:
            self.carry_out(plan)
        except Refusal:
            self.carry_out(Batch(plan.on_failure))
            raise

    def send(self, plan):
        """For the dry runs."""
        results = []
        for step in plan.steps:
            assert step.do == "control_plane.dry_run"
            arguments = json.loads(json.dumps(step.arguments))
            inspect.signature(control_plane.dry_run).bind(self, **arguments)
            results.append({"manifests": kubeadm.manifests(arguments["documents"], arguments["patches"])})
        self.dry_runs += len(results)
        return Answer(done=len(results), results=results)

    def facts(self, site):
        texts = {name: self.files.get(str(manifest_path(name))) for name in STATIC_PODS if name != "etcd"}
        versions = {name: image_version(Manifest(text).image) for name, text in texts.items() if text}
        return replace(super().facts(site), components=versions)

    def _note(self, fields, manifests=()):
        texts = {name: self.files.get(str(manifest_path(name))) for name in manifests}
        digests = {name: Manifest(text).digest for name, text in texts.items() if text}
        super()._note({**fields, "manifests": {**fields.get("manifests", self.state.manifests), **digests}})

    def _kubeadm(self, program, arguments, documents, receipt):
        if arguments[:3] == ["init", "phase", "certs"]:
            self._issue(next(name for name, one in CERTIFICATES.items() if one.phase == arguments[3]), documents)
            return
        super()._kubeadm(program, arguments, documents, receipt)
        if arguments == ["init"]:
            self.write_control_plane(documents)

    def _issue(self, name, documents):
        folder, certificate = documents[1].get("certificatesDir", paths.PKI), CERTIFICATES[name]
        assert f"{folder}/{certificate.authority}.key" in self.files
        self.files.setdefault(f"{folder}/{name}.crt", kubeadm.certificate(documents, certificate.phase))
        self.files.setdefault(f"{folder}/{name}.key", "made")

    def _patches(self, documents):
        folder = documents[0].get("patches", {}).get("directory")
        return {Path(path).name: self.files[path] for path in self.below(folder)} if folder else {}

    def _write_coredns(self, program, documents):
        self.files[_SAVED_COREDNS] = json.dumps(self.coredns)
        self._note({"control_plane_change": dump(replace(self.state.control_plane_change, has_coredns=True))})
        self.coredns = self._coredns(documents)

    def _coredns(self, documents):
        own = [text for name, text in sorted(self._patches(documents).items()) if name.startswith("coredns")]
        return (documents[1].get("imageRepository") or "registry.k8s.io", own)

    def _replace_files(self, replaced):
        noted = self.state.control_plane_change
        self._note({"control_plane_change": dump(replace(noted, files=[*noted.files, *replaced]))})
        for path in replaced:
            self._write(f"{paths.CONTROL_PLANE_CHANGE}/old{path}", self.files.get(path))
            self._write(path, self.files.get(str(staged(Path(path)))))

    def _replace_pods(self, components):
        self._replace_files([str(manifest_path(name)) for name in components])
        self.restarts += components
        for name in components:
            if f"--{UNKNOWN_FLAG}" in self.files[str(manifest_path(name))]:
                raise Refusal(f"{name} exits with the new settings.")

    def _put_back(self):
        noted = self.state.control_plane_change
        for path in noted.files:
            self._write(path, self.files.get(f"{paths.CONTROL_PLANE_CHANGE}/old{path}"))
        if noted.has_coredns:
            self.coredns = tuple(json.loads(self.files[_SAVED_COREDNS]))
        self._note({"control_plane_change": dump(replace(noted, files=[], has_coredns=False))})
