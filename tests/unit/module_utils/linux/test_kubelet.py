from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.kubelet import UNIT, flags_by_place


def test_flags_are_found_wherever_systemd_takes_them_from():
    unit = {
        "ExecStart": "{ path=/usr/bin/kubelet ; argv[]=/usr/bin/kubelet --v=2 $EXTRA ; ignore_errors=no }",
        "Environment": '"ARGS=--config=/a--b --cloud_config /c"',
        "EnvironmentFiles": "/etc/sysconfig/kubelet (ignore_errors=yes)\n/absent (ignore_errors=yes)",
    }
    texts = {"/etc/sysconfig/kubelet": "# EXTRA=--old\nEXTRA=--max-pods=9\n"}

    assert flags_by_place(unit, texts.get) == {
        UNIT: ["--cloud-config", "--config", "--v"],
        "/etc/sysconfig/kubelet": ["--max-pods"],
    }
