"""Patches a throwaway root with the real apt or dnf, and Ansible's modules. Prints what each run leaves as JSON."""

from __future__ import annotations

import fcntl
import json
import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from tests.integration import debs

# Only the proxy knows this name.
MIRROR, PROXY = "http://mirror.example", "http://lab:s3cr3t-word@127.0.0.1:3128"
ANONYMOUS = "http://127.0.0.1:3128"
LONG = "a-package-whose-name-is-so-long-that-dnf-gives-it-a-line-of-its-own"
# By package: the program that it owns, and what its version 2 needs.
PACKAGES = {
    "kubelet": ("kubelet", ""),
    "kubeadm": ("kubeadm", ""),
    "vendor-runtime": ("containerd", ""),
    "needs-runtime": ("", "vendor-runtime (>= 2)"),
    "needs-runc": ("", "runc"),
    "kernel-meta": ("", "kernel-two"),
    **dict.fromkeys(("plain", "held", "rejected", "late", "usurper", LONG), ("", "")),
}
SPEC = """Name: {name}
Version: {version}
Release: 1
Summary: {name}
License: MIT
BuildArch: noarch
AutoReqProv: no
{fields}
%description
%install
mkdir -p %{{buildroot}}/usr/bin && echo {version} >%{{buildroot}}/usr/bin/{program}
%files
/usr/bin/{program}
%pre
{script}
"""


def sh(script):
    return subprocess.run(script, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


class Proxy(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return debs.FOLDER + urlsplit(path).path

    def send_head(self):
        del self.headers["If-Modified-Since"]
        return super().send_head()

    def log_message(self, *arguments):
        pass


class Apt:
    FAMILY, LOCK, PUBLISH = "debian", "/var/lib/dpkg/lock-frontend", debs.publish(MIRROR)
    REFRESH = f"http_proxy={ANONYMOUS} apt-get update || true"

    def build(self, name, version, program="", needs="", script=""):
        fields = {"Depends": needs} if needs else {}
        fields |= {"Conflicts": "vendor-runtime"} if (name, version) == ("usurper", "2") else {}
        files = {f"/usr/bin/{program or name}": version, f"/etc/{name}.conf": version}
        note = f'echo "$NEEDRESTART_SUSPEND" >/tmp/{name}.needrestart'
        sh(debs.build(name, version, files=files, postinst=f"{note}\n{script}", **fields))

    def install_and_hold(self):
        sh(f"dpkg --install {debs.FOLDER}/*_1.deb && apt-mark hold kubelet held && apt-mark auto plain")
        sh("echo edited >/etc/plain.conf")
        sh("echo 'deb http://mirror.example/core:/stable:/v1.30/deb/ /' >/etc/apt/sources.list.d/kubernetes.list")
        # The real python3-apt is taken off the host, and offered.
        sh(
            "mkdir -p /tmp/bindings/DEBIAN && dpkg -s python3-apt | grep -v ^Status >/tmp/bindings/DEBIAN/control && "
            "dpkg -L python3-apt | tar -c --no-recursion --ignore-failed-read -T- | tar -xC /tmp/bindings && "
            f"dpkg-deb -Znone --build /tmp/bindings {debs.FOLDER}/python3-apt.deb && dpkg --purge python3-apt"
        )

    def interrupt(self):
        self.build("plain", "3", script="[ -e /tmp/killed ] || { touch /tmp/killed; kill -9 $PPID; }")
        subprocess.run(
            f"dpkg -i --force-confold {debs.FOLDER}/plain_3.deb", shell=True, capture_output=True, check=False
        )

    def seen(self):
        versions = dict(map(str.split, sh("dpkg-query --show").splitlines()))
        return {
            "versions": versions,
            "holds": sh("apt-mark showhold; apt-mark showauto plain; ls /etc/apt/preferences.d").split(),
            "broken": sh("dpkg --audit; ls /var/lib/dpkg/updates"),
            "conffile": Path("/etc/plain.conf").read_text(),
            "needrestart": Path("/tmp/plain.needrestart").read_text(),
        }


class Dnf:
    FAMILY, LOCK = "rhel", "/var/lib/rpm/.rpm.lock"
    PUBLISH = f"createrepo_c {debs.FOLDER}"
    REFRESH = f"http_proxy={ANONYMOUS} dnf makecache --refresh"

    def build(self, name, version, program="", needs="", script=""):
        fields = f"Requires: {needs.replace('(', '').replace(')', '')}" if needs else ""
        fields += "Obsoletes: vendor-runtime" if (name, version) == ("usurper", "2") else ""
        fields += "Provides: /bin/sh" if name == "kubeadm" else ""
        spec = SPEC.format(name=name, version=version, fields=fields, program=program or name, script=script)
        Path("/tmp/spec").write_text(spec)
        sh(f"rpmbuild -bb --quiet --define '_rpmdir {debs.FOLDER}' /tmp/spec")

    def install_and_hold(self):
        sh("mkdir -p /etc/yum.repos.d /etc/dnf/vars /var/lib/rpm && echo 9 >/etc/dnf/vars/releasever")
        # Debian installs this plugin with the others; the RHEL family does not, and asks for the best version.
        sh("rm /usr/lib/python3/dist-packages/dnf-plugins/local.py")
        sh("printf '[main]\\nbest=True\\n' >/etc/dnf/dnf.conf")
        Path("/etc/yum.repos.d/updates.repo").write_text(f"[updates]\nname=Updates\nbaseurl={MIRROR}\ngpgcheck=0\n")
        sh(f"rpm --install --nodeps {debs.FOLDER}/noarch/*-1-1.noarch.rpm")
        Path("/etc/dnf/plugins/versionlock.list").write_text("kubelet-0:1-1.*\nheld-0:1-1.*\n")

    def interrupt(self):
        self.build("plain", "3")
        sh(f"rpm --install --nodeps --replacefiles {debs.FOLDER}/noarch/plain-3-1.noarch.rpm")

    def seen(self):
        installed = [line.split() for line in sh("rpm -qa --qf '%{NAME} %{VERSION}\n'").splitlines()]
        return {
            "versions": dict(installed),
            "holds": sh("cat /etc/dnf/plugins/versionlock.list /etc/dnf/dnf.conf").split(),
            "broken": "duplicates" * (len(installed) != len(dict(installed))),
        }


def files():
    return sh(
        "find /etc /usr /var/lib /var/cache /var/log /var/tmp /run -type f -printf '%p %s %T@\\n' | sort"
    ).splitlines()


def patch(host, *options, **variables):
    variables |= {"kube_host": {"family": host.FAMILY, "joined": True}, "http_proxy": PROXY, "ansible_become": False}
    variables.setdefault("kube_linux_update_reject_list", ["rej*"])
    command = [sys.executable, "-m", "ansible.cli.playbook", "tests/integration/files/install_updates.yml", "-vvv"]
    environment = {**os.environ, "ANSIBLE_LOCALHOST_WARNING": "0", "PYTHONDONTWRITEBYTECODE": "1"}
    Path("/tmp/variables.json").write_text(json.dumps(variables))
    done = subprocess.run(
        [*command, "-e@/tmp/variables.json", *options],
        cwd="/src",
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return {"code": done.returncode, "output": " ".join(done.stdout.split()), **host.seen()}


def main():
    host = {"apt": Apt, "dnf": Dnf}[sys.argv[1]]()
    sh("ip link set lo up")
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", 3128), Proxy).serve_forever, daemon=True).start()
    for name, (program, needs) in PACKAGES.items():
        host.build(name, "1", program)
        host.build(name, "2", program, needs)
    for name in ("runc", "kernel-two"):
        host.build(name, "2")
    host.install_and_hold()
    sh(host.PUBLISH)
    report = {"before": host.seen()}

    before = files()
    report["check"] = patch(host, "--check")
    report["written_by_check"] = sorted(set(files()) ^ set(before))

    host.build("late", "3")
    report["patched"] = patch(host, meanwhile=f"{host.PUBLISH}\n{host.REFRESH}")

    host.interrupt()
    sh(host.PUBLISH)
    report["interrupted"] = host.seen()
    with open(host.LOCK, "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        threading.Timer(5, fcntl.lockf, (lock, fcntl.LOCK_UN)).start()
        report["mended"] = patch(host)

    host.build("plain", "4", script="echo no room for it; exit 1")
    sh(host.PUBLISH)
    report["failed"], report["failed_again"] = patch(host), patch(host)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
