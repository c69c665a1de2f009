"""Shell scripts that give a Debian host small packages, and updates to them from a repository on its own disk."""

from __future__ import annotations

import shlex

FOLDER = "/srv/updates"
ASKS_FOR_A_RESTART = "touch /run/reboot-required"


def build(name, version, *, files=None, postinst="", **fields):
    """`files` are texts by path. Those below /etc are conffiles."""
    files = files or {}
    control = {"Package": name, "Version": version, "Architecture": "all", "Maintainer": "lab", "Description": name}
    texts = {
        **files,
        "/DEBIAN/control": "".join(f"{key}: {value}\n" for key, value in (control | fields).items()),
        "/DEBIAN/conffiles": "".join(f"{path}\n" for path in files if path.startswith("/etc/")),
        "/DEBIAN/postinst": f"#!/bin/sh -e\n{postinst}\n",
    }
    writes = [
        f"printf %s {shlex.quote(text)} | install -D /proc/self/fd/0 /tmp/deb{path}" for path, text in texts.items()
    ]
    packing = f"mkdir -p {FOLDER} && dpkg-deb -Znone --build /tmp/deb {FOLDER}/{name}_{version}.deb >/dev/null"
    return "\n".join(["set -e; rm -rf /tmp/deb", *writes, packing, ""])


def publish(address=f"copy:{FOLDER}"):
    return f"""set -e; cd {FOLDER}
for deb in *.deb; do
  dpkg-deb --field $deb; echo Filename: ./$deb; echo Size: $(stat -c %s $deb)
  echo SHA256: $(sha256sum $deb | cut -c-64); echo
done >Packages
sum=$(sha256sum Packages | cut -c-64)
printf 'Date: %s\\nSHA256:\\n %s %s Packages\\n' "$(date -Ru)" $sum $(stat -c %s Packages) >Release
echo 'deb [trusted=yes] {address} ./' >/etc/apt/sources.list.d/updates.list
"""


def update(name, **new):
    """Installs version 1, and offers version 2."""
    return f"{build(name, '1')}dpkg --install {FOLDER}/{name}_1.deb\n{build(name, '2', **new)}{publish()}"


def offer_update(lab, host, name="lab-tool", **new):
    lab.exec(host, "sh", stdin=update(name, **new))


def version_on(lab, host, name="lab-tool"):
    return lab.exec(host, "dpkg-query", "--show", "--showformat=${Version}", name).strip()
