import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs import containerd


def test_containerd_2_gets_its_own_layout():
    config = containerd.document(Version(2, 3, 4), "r/pause:3.10", True, {"root": "/data"}, {"config_path": "/c"})

    runtime = config["plugins"]["io.containerd.cri.v1.runtime"]["containerd"]["runtimes"]["runc"]
    assert (config["version"], config["root"]) == (3, "/data")
    assert config["plugins"]["io.containerd.cri.v1.images"]["pinned_images"]["sandbox"] == "r/pause:3.10"
    assert config["plugins"]["io.containerd.cri.v1.images"]["registry"] == {"config_path": "/c"}
    assert runtime["options"] == {"SystemdCgroup": True}


@pytest.mark.parametrize(("major", "extra"), [(1, {}), (2, {"version": 2})])
def test_the_old_layout_is_written_for_containerd_1_or_on_request(major, extra):
    config = containerd.document(Version(major, 7, 0), "r/pause:3.10", False, extra, {})

    assert config["plugins"]["io.containerd.grpc.v1.cri"]["sandbox_image"] == "r/pause:3.10"


@pytest.mark.parametrize(
    ("config", "stays"),
    [
        ("  SystemdCgroup = true\n", True),
        ("  SystemdCgroup = false\n", False),
        ("# SystemdCgroup = true\n", False),
        ('disabled_plugins = ["cri"]\nSystemdCgroup = true\n', False),
    ],
)
def test_somebody_elses_containerd_settings_stay_if_they_serve_the_kubelet(config, stays):
    assert containerd.serves_kubernetes(config, systemd_cgroups=True) == stays


def test_containerds_data_stays_where_it_was():
    assert containerd.data_folders('root = "/data"\n#state = "/x"\n[plugins]\nroot = "/no"\n') == {"root": "/data"}
