import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.configuration import cluster_settings

from tests.unit.plugin_utils.linux.programs.test_kubeadm import init, site


def flags(variables, component):
    return [(item["name"], item["value"]) for item in cluster_settings(site(**variables))[component]["extraArgs"]]


def test_kubesprays_defaults_and_ours_set_nothing():
    empty = {"apiserver_extra_volumes": {}, "kube_kubeadm_apiserver_extra_args": {}, "kube_scheduler_feature_gates": []}

    assert cluster_settings(site(**empty)) == {}


def test_a_components_own_gates_take_the_place_of_the_common_ones_and_join_those_of_its_flag():
    variables = {
        "kube_feature_gates": ["A=true", "B=true"],
        "kube_controller_feature_gates": ["C=False"],
        "kube_kubeadm_scheduler_extra_args": {"feature-gates": "B=false,D=true", "profiling": False},
    }

    assert flags(variables, "apiServer") == [("feature-gates", "A=true,B=true")]
    assert flags(variables, "controllerManager") == [("feature-gates", "C=false")]
    assert flags(variables, "scheduler") == [("profiling", "false"), ("feature-gates", "A=true,B=false,D=true")]


def test_kubeadm_extra_config_wins_for_a_flag_that_both_name():
    extra = [{"kind": "ClusterConfiguration", "apiServer": {"extraArgs": [{"name": "v", "value": "3"}]}}]
    variables = {"kubeadm_extra_config": extra, "kube_kubeadm_apiserver_extra_args": {"v": 1, "goaway-chance": 0.01}}

    assert flags(variables, "apiServer") == [("goaway-chance", "0.01"), ("v", "3")]


@pytest.mark.parametrize(("more", "read_only"), [({}, True), ({"writable": True}, False), ({"readOnly": "no"}, False)])
def test_a_volume_is_read_only_unless_it_says_otherwise(more, read_only):
    volume = {"name": "a", "hostPath": "/a", "mountPath": "/b"}

    built = init(site(scheduler_extra_volumes=[{**volume, **more}]))["ClusterConfiguration"]

    assert built["scheduler"]["extraVolumes"] == [{**volume, "readOnly": read_only}]


@pytest.mark.parametrize(
    ("balancer", "more", "endpoint", "names"),
    [
        ({"address": "192.0.2.5"}, {}, "192.0.2.5:6443", ["192.0.2.5"]),
        ({"address": "2001:db8::5", "port": 8443}, {}, "[2001:db8::5]:8443", ["2001:db8::5"]),
        ({"address": "192.0.2.5"}, {"apiserver_loadbalancer_domain_name": "LB"}, "lb:6443", ["lb", "192.0.2.5"]),
        ({"address": "192.0.2.5"}, {"kube_control_plane_endpoint": "ours"}, "ours:6443", ["192.0.2.5"]),
        (None, {"apiserver_loadbalancer_domain_name": "lb"}, None, ["lb"]),
    ],
)
def test_kubesprays_load_balancer_is_the_endpoint_and_in_the_certificate(balancer, more, endpoint, names):
    built = init(site(loadbalancer_apiserver=balancer, **more))["ClusterConfiguration"]

    assert (built.get("controlPlaneEndpoint"), built["apiServer"]["certSANs"]) == (endpoint, names)


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("kube_kubeadm_apiserver_extra_args", {"--v": 2}, "without its dashes"),
        ("kube_kubeadm_apiserver_extra_args", {"v": [1]}, "no plain value for v"),
        ("kube_kubeadm_apiserver_extra_args", ["v=2"], "is not a mapping"),
        ("apiserver_extra_volumes", {"name": "a"}, "is not a list of volumes"),
        ("apiserver_extra_volumes", [{"name": "a", "hostPath": "a", "mountPath": "/a"}], "full paths"),
        ("apiserver_extra_volumes", [{"name": "A_b", "hostPath": "/a", "mountPath": "/a"}], "lower-case"),
        ("apiserver_extra_volumes", [{"name": "a", "hostpath": "/a"}], "the key hostpath"),
        ("loadbalancer_apiserver", {"address": "https://lb"}, "no https://"),
        ("loadbalancer_apiserver", {"address": "lb", "port": 70000}, "the port '70000'"),
        ("loadbalancer_apiserver", {"adress": "lb"}, "the key adress"),
    ],
)
def test_a_value_of_the_wrong_shape_is_refused_by_name(name, value, problem):
    with pytest.raises(Refusal, match=f"^{name} .*{problem}"):
        site(**{name: value})
