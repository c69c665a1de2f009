"""What the tests of backups and restores ask of the lab."""

from __future__ import annotations

import json

from tests.integration.linux_hosts import sh, variables

RESTORE = ("restore-etcd.yml", variables(skip_confirmation=True))
PKI = "/etc/kubernetes/pki/etcd"


def config_maps(lab):
    return {item["metadata"]["name"] for item in lab.get("configmaps")["items"]} - {"kube-root-ca.crt"}


def revision(lab):
    return int(json.loads(lab.kubectl("get", "--raw=/api/v1/namespaces?limit=1"))["metadata"]["resourceVersion"])


def etcd_members(lab, host):
    credentials = (f"--cacert={PKI}/ca.crt", f"--cert={PKI}/peer.crt", f"--key={PKI}/peer.key")
    listing = lab.kubectl("exec", "-n", "kube-system", f"etcd-{host}", "--", "etcdctl", *credentials, "member", "list")
    return sorted(line.split(", ")[2] for line in listing.splitlines())


def snapshots(lab, host):
    return [name for name in sh(lab, host, "ls -A /var/backups").split() if "etcd-snapshot" in name]


def servers(lab, host):
    return sh(lab, host, "pgrep -lx 'etcd|kube-apiserver'; true")


def kept_data(lab, host):
    """The checksum of each database that a restore has replaced, by its path."""
    listing = sh(lab, host, "sha256sum /var/lib/mixedfleet/replaced-*/var/lib/etcd/member/snap/db; true")
    return dict(line.split()[::-1] for line in listing.splitlines())
