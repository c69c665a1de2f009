"""What the tests of the control plane's settings ask of the lab."""

from __future__ import annotations

import json

import yaml

from tests.integration.linux_hosts import sh
from tests.lab.api import is_ready

SERVER, MANAGER, SCHEDULER, ETCD = PODS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")
REJECTED = {"no-such-flag": "1"}


def command(folder, *options, **settings):
    """The arguments of a run with these settings for the control plane."""
    inventory = folder / "settings.yml"
    inventory.write_text(json.dumps({"kube_control_plane": {"vars": settings}}))
    return ("cluster.yml", "-i", inventory, "--extra-vars=skip_confirmation=true", *options)


def pod(lab, component, host="cp-1"):
    found = lab.get("pod", "--namespace=kube-system", f"{component}-{host}")
    assert is_ready(found)
    return found


def flags(lab, component, host="cp-1"):
    return pod(lab, component, host)["spec"]["containers"][0]["command"]


def configuration(lab):
    return yaml.safe_load(
        lab.get("configmap", "--namespace=kube-system", "kubeadm-config")["data"]["ClusterConfiguration"]
    )


def footprint(lab, host="cp-1"):
    return sh(lab, host, "find /etc/kubernetes /var/lib/mixedfleet/*/ -type f 2>/dev/null | sort | xargs sha256sum")


def snapshots(lab, host="cp-1"):
    return sh(lab, host, "ls /var/backups").count("etcd-snapshot")
