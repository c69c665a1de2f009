"""Runs inside a throwaway root that has a real dnf and rpm, and prints what each step leaves as JSON."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from plugins.module_utils.errors import Refusal
from plugins.module_utils.linux.packages.dnf import Dnf
from plugins.module_utils.linux.packages.programs import find_programs
from plugins.module_utils.linux.shell import Shell
from plugins.module_utils.release.versions import Version

NAMES = ("kubeadm", "kubelet", "kubectl")
OLD, NEW = Version(1, 33, 4), Version(1, 34, 3)
SPEC = """Name: {name}
Version: {version}
Release: 150500.1.1
Summary: {name}
License: Apache-2.0
BuildArch: noarch
AutoReqProv: no
{requires}
%description
%install
mkdir -p %{{buildroot}}/usr/bin
printf '#!/bin/sh\\necho v{version}\\n' >%{{buildroot}}/usr/bin/{name}
%files
%attr(755,root,root) /usr/bin/{name}
"""
REPOSITORY = """[kubernetes]
name=Kubernetes
baseurl=http://127.0.0.1/core:/stable:/v1.33/rpm/
gpgcheck=1
gpgkey=http://127.0.0.1/core:/stable:/v1.33/rpm/repodata/repomd.xml.key
exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni
"""


def sh(script):
    return subprocess.run(script, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_command(command, environ_update, cwd=None, **ignored):
    done = subprocess.run(
        command, env=os.environ | environ_update, cwd=cwd, capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout, done.stderr


def publish(version, cni, signed=True):
    folder = f"/srv/core:/stable:/v{version.rpartition('.')[0]}/rpm"
    for name, own in {**dict.fromkeys(NAMES, version), "kubernetes-cni": cni}.items():
        requires = f"Requires: kubernetes-cni >= {cni}" if name == "kubelet" else ""
        Path("/tmp/spec").write_text(SPEC.format(name=name, version=own, requires=requires))
        sh(f"rpmbuild -bb --quiet --define '_rpmdir {folder}' /tmp/spec")
    if signed:
        sh(f"rpmsign --addsign --define '_gpg_name lab' --define '__gpg /usr/bin/gpg' {folder}/noarch/*")
    sh(f"createrepo_c {folder} && gpg --export --armor >{folder}/repodata/repomd.xml.key")


def seen():
    return {
        "packages": sorted(sh("rpm -qa --qf '%{NAME}-%{VERSION}\n' 'kube*'").split()),
        "repository": Path("/etc/yum.repos.d/kubernetes.repo").read_text(),
        "locks": sorted(sh("grep ^kube /etc/dnf/plugins/versionlock.list").split()),
    }


def refusal(version):
    try:
        Dnf(Shell(run_command), NAMES).download(NAMES, Version.parse(version), dry_run=False)
    except Refusal as error:
        return str(error)
    return ""


def main():
    sh("ip link set lo up && mkdir -p /etc/yum.repos.d /etc/dnf/vars && echo 9 >/etc/dnf/vars/releasever")
    # Debian installs this plugin with the others; the RHEL family does not.
    sh("rm /usr/lib/python3/dist-packages/dnf-plugins/local.py")
    sh("gpg --batch --passphrase '' --quick-generate-key lab rsa2048")
    publish("1.33.4", "1.6.0")
    publish("1.34.3", "1.7.1")
    publish("1.35.0", "1.7.1", signed=False)
    server = ThreadingHTTPServer(("127.0.0.1", 80), partial(SimpleHTTPRequestHandler, directory="/srv"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Path("/etc/yum.repos.d/kubernetes.repo").write_text(REPOSITORY)
    sh("dnf install -y --disableexcludes=kubernetes kubeadm kubelet kubectl")
    sh("dnf versionlock add --disableexcludes=kubernetes kubeadm kubelet")

    report = {"before": seen(), "methods": [program.method for program in find_programs(Shell(run_command)).values()]}
    report["refusals"] = {version: refusal(version) for version in ("1.34.9", "1.35.0", "1.36.0")}
    host, wanted = Dnf(Shell(run_command), NAMES), dict.fromkeys(NAMES, NEW)
    host.download(NAMES, NEW, dry_run=False)
    host.keep(NAMES, OLD, dry_run=False)
    report.update(staged=seen(), staged_kubeadm=sh("/opt/mixedfleet/releases/v1.34.3/kubeadm").strip())
    shutil.rmtree("/srv")
    for dummy in range(2):
        host.install(wanted, [])
        host.follow(NEW)
    report["switched"] = seen()
    host.install(dict.fromkeys(NAMES, OLD), [])
    report["rolled_back"] = seen()
    print(json.dumps(report))


if __name__ == "__main__":
    main()
