from unittest.mock import Mock

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import system
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps.host import Host
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps.system import remove_cluster_rules


def test_swap_is_commented_out_and_comes_back_as_it_was():
    fstab = (
        "UUID=1 / ext4 defaults 0 1\n/swap.img\tnone\tswap\tsw 0 0\n#/old none swap sw 0 0\n/dev/b /swap xfs rw 0 0\n"
    )

    without = system.fstab_without_swap(fstab)

    assert [line.split()[1] for line in without.splitlines() if not line.startswith("#")] == ["/", "/swap"]
    assert system.fstab_without_swap(without) == without
    assert system.fstab_with_swap(without) == fstab


def test_a_reset_keeps_the_firewall_rules_of_others():
    theirs = ["*filter", ":INPUT DROP [0:0]", ":DOCKER - [0:0]", "-A INPUT -p tcp --dport 22 -j ACCEPT", "COMMIT"]
    ours = [":KUBE-FIREWALL - [0:0]", "-A INPUT -j KUBE-FIREWALL", "-A FLANNEL-FWD -j ACCEPT"]

    shell = Mock(**{"attempt.return_value.stdout": "\n".join([*theirs[:4], *ours, theirs[4]])})

    remove_cluster_rules(Host(shell, State()), "ip")

    shell.run.assert_called_once_with("iptables-restore", data="\n".join(theirs))
