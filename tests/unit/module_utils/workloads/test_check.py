import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.check import check
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.fleet import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.templates import templates_in
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.manifests import (
    BUILD,
    KINDS,
    ON_LINUX,
    ON_WINDOWS,
    OWN_IMAGE,
    SERVER_CORE,
    TOLERATION,
    affinity,
    pod_spec,
    windows_spec,
    workload,
)

OS = "kubernetes.io/os"
WINDOWS = {"name": "windows"}
NO_CLUSTER = Fleet()
EVERYTHING = [{"operator": "Exists"}]
HARDENED = {
    "securityContext": {"runAsUser": 1000, "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
}
HOST_PROCESS = {"hostNetwork": True, "securityContext": {"windowsOptions": {"hostProcess": True}}}
REQUIRED = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
FIRST = "containers[0]"


def windows_node(name="win-1", build=20348, taints=("os=windows:NoSchedule",), annotations=None, **labels):
    labels = {**ON_WINDOWS, BUILD: f"10.0.{build}", **labels}
    return Node(name, "windows", labels=labels, taints=list(taints), annotations=annotations or {})


def cluster(*nodes, **facts):
    return Fleet([Node("linux-1", labels={**ON_LINUX, "pool": "general"}), *nodes], **facts)


def judged(manifest, fleet=NO_CLUSTER):
    return check(templates_in(manifest, "web.yaml"), fleet)


def found(spec, fleet=NO_CLUSTER, kind="Pod"):
    findings = judged(workload(spec, kind), fleet)["findings"]
    return {item["field"].removeprefix(KINDS[kind][1] + "."): item["effect"] for item in findings}


def message(spec, fleet=NO_CLUSTER):
    [finding] = judged(workload(spec), fleet)["findings"]
    return finding["message"]


@pytest.mark.parametrize("kind", KINDS)
def test_finding_names_the_object_and_the_whole_path_in_every_kind(kind):
    spec = windows_spec(os=WINDOWS, container={"securityContext": {"privileged": False}})
    assert judged(workload(spec, kind, namespace="shop"))["findings"] == [
        {
            "object": f"{kind}/web",
            "namespace": "shop",
            "source": "web.yaml",
            "field": f"{KINDS[kind][1]}.containers[0].securityContext.privileged",
            "effect": "rejected",
            "message": "A Windows pod may not set privileged, whatever its value. "
            "Remove it; for access to the host, use a HostProcess pod.",
        }
    ]


@pytest.mark.parametrize(
    "slip",
    [{"kind": "deployment"}, {"kind": "Deployment "}, {"apiVersion": "extensions/v1beta1"}, {"apiVersion": "v1"}],
)
def test_slip_in_the_kind_is_rejected_and_hides_no_other_finding(slip):
    findings = judged({**workload(windows_spec(hostNetwork=True), "Deployment"), **slip})["findings"]
    assert [(item["object"], item["field"], item["effect"]) for item in findings] == [
        ("Deployment/web", *slip, "rejected"),
        ("Deployment/web", "spec.template.spec.hostNetwork", "ignored"),
    ]


def test_templates_in_custom_resources_are_found_but_a_policy_s_patterns_are_not():
    template = {"spec": windows_spec(hostNetwork=True)}
    spec = {"groups": [{"podTemplate": template}], "rules": [{"pattern": template}]}
    findings = judged({"apiVersion": "example.com/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": spec})[
        "findings"
    ]
    assert [item["field"] for item in findings] == ["spec.groups[0].podTemplate.spec.hostNetwork"]


@pytest.mark.parametrize(
    ("spec", "fails"),
    [
        (windows_spec(), False),
        (windows_spec(hostNetwork=True), False),
        (pod_spec(SERVER_CORE), False),
        (windows_spec(os=WINDOWS, hostPID=True), True),
        (windows_spec("nginx"), True),
    ],
)
def test_only_rejected_and_fails_fail_the_check(spec, fails):
    assert judged(workload(spec)).get("failed", False) == fails


@pytest.mark.parametrize(
    "evidence",
    [
        {"nodeSelector": ON_WINDOWS},
        {"nodeSelector": {"beta.kubernetes.io/os": "windows"}},
        {"nodeSelector": {BUILD: "10.0.20348"}},
        {"affinity": affinity([(OS, "In", "windows")])},
        {"affinity": affinity([(OS, "NotIn", "linux")])},
        {"affinity": affinity([(BUILD, "Exists")], [(OS, "In", "windows"), ("pool", "In", "a")])},
        {"runtimeClassName": "windows-2022"},
        {"runtimeClassName": "our-own-windows"},
        {"image": SERVER_CORE},
        {"image": "registry.example/web:1.4-windows-amd64"},
        {"securityContext": {"windowsOptions": {"runAsUserName": "ContainerUser"}}},
        {"volumes": [{"name": "logs", "hostPath": {"path": "D:\\logs"}}]},
        {"container": {"command": ["powershell.exe"]}},
        {"container": {"volumeMounts": [{"name": "data", "mountPath": "C:/data"}]}},
        HOST_PROCESS,
    ],
    ids=json.dumps,
)
def test_pod_is_judged_as_a_windows_pod_on_any_one_sign(evidence):
    assert found(pod_spec(hostPID=True, **evidence))["hostPID"] == "ignored"


@pytest.mark.parametrize("fleet", [NO_CLUSTER, cluster(windows_node()), cluster()], ids=["none", "mixed", "linux"])
@pytest.mark.parametrize(
    "placed",
    [
        {},
        {"os": {"name": "linux"}},
        {"nodeSelector": ON_LINUX, "tolerations": EVERYTHING},
        {"affinity": affinity([(OS, "NotIn", "windows")]), "tolerations": EVERYTHING},
        {"nodeSelector": {"node-role.kubernetes.io/control-plane": ""}, "tolerations": EVERYTHING},
        {"nodeSelector": {"kubernetes.io/arch": "arm64"}, "tolerations": EVERYTHING},
        {"nodeSelector": {"pool": "general"}, "tolerations": EVERYTHING},
        {"nodeSelector": {"pool": "no-such-pool"}},
        {"nodeSelector": {"kubernetes.io/arch": "amd64"}},
        {"affinity": affinity([("pool", "NotIn", "general")])},
        {"nodeName": "linux-1", "tolerations": EVERYTHING},
        {"securityContext": {"windowsOptions": {"hostProcess": False}}},
        {"securityContext": {"windowsOptions": {"runAsUserName": "ContainerUser"}}, "nodeSelector": ON_LINUX},
        {"securityContext": {"windowsOptions": {"runAsUserName": "ContainerUser"}}, "image": "nginx:1.27"},
        {"image": "quay.example/windows-machine-config-operator:10.0.20348"},
        {"image": "mcr.microsoft.com/dotnet/aspnet:8.0"},
    ],
    ids=json.dumps,
)
def test_linux_pod_raises_no_alarm(placed, fleet):
    volumes = [{"name": "a", "nfs": {"server": "nas", "path": "/"}}, {"name": "b", "emptyDir": {"medium": "Memory"}}]
    container = {**HARDENED, "command": ["/bin/sh"]}
    assert found(pod_spec(container=container, hostNetwork=True, volumes=volumes, **placed), fleet) == {}


def test_pod_for_either_system_hears_only_of_what_would_fail_on_windows():
    either = {"affinity": affinity([(OS, "In", "linux", "windows")]), "tolerations": EVERYTHING, "container": HARDENED}
    assert found(pod_spec(**either)) == {}
    assert found(pod_spec(**either, volumes=[{"name": "a", "nfs": {}}])) == {"volumes[0].nfs": "fails"}


def test_linux_pod_is_unsteered_when_no_taint_keeps_it_off_windows():
    assert found(pod_spec(tolerations=EVERYTHING), kind="DaemonSet") == {"nodeSelector": "unsteered"}
    assert found(pod_spec(tolerations=[TOLERATION], container=HARDENED)) == {"nodeSelector": "unsteered"}
    said = message(pod_spec(), cluster(windows_node(), windows_node("win-2", taints=["os=windows:PreferNoSchedule"])))
    assert "Windows (win-2)" in said
    assert "kubernetes.io/os: linux" in said


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (pod_spec(os=WINDOWS), {"nodeSelector": "unsteered"}),
        (pod_spec(SERVER_CORE, tolerations=[TOLERATION]), {"nodeSelector": "unsteered"}),
        (
            pod_spec(SERVER_CORE, affinity=affinity([(OS, "In", "windows")], [("a", "Exists")])),
            {"nodeSelector": "unsteered"},
        ),
        (pod_spec(SERVER_CORE, nodeSelector=ON_WINDOWS), {}),
        (pod_spec(SERVER_CORE, runtimeClassName="unheard-of"), {}),
        (pod_spec(SERVER_CORE, nodeName="win-9"), {}),
        (pod_spec(SERVER_CORE, nodeSelector={BUILD: "10.0.25398"}), {}),
        (pod_spec(SERVER_CORE, nodeSelector=ON_LINUX), {"nodeSelector": "fails"}),
        (pod_spec(os={"name": "linux"}, runtimeClassName="windows"), {"runtimeClassName": "fails"}),
        (pod_spec(nodeSelector={OS: "Windows"}), {"nodeSelector": "fails"}),
        (pod_spec(nodeSelector={BUILD: "10.0.20348.2700"}), {"nodeSelector": "fails"}),
        (pod_spec(nodeSelector={**ON_WINDOWS, "kubernetes.io/arch": "arm64"}), {"nodeSelector": "fails"}),
        (pod_spec(nodeSelector=ON_WINDOWS, affinity=affinity([(OS, "In", "linux")])), {REQUIRED: "fails"}),
    ],
)
def test_steering_without_a_cluster(spec, expected):
    assert found(spec) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (windows_spec(), {}),
        (pod_spec(SERVER_CORE, runtimeClassName="windows"), {}),
        (windows_spec(nodeSelector={"pool": "iis"}), {}),
        (windows_spec(OWN_IMAGE, nodeSelector={"pool": "iis"}, hostIPC=True), {"hostIPC": "ignored"}),
        (pod_spec(SERVER_CORE, nodeName="win-1"), {}),
        (pod_spec(SERVER_CORE, nodeName="linux-1"), {"nodeName": "fails"}),
        (pod_spec(os={"name": "linux"}, nodeName="win-1"), {"nodeName": "fails"}),
        (pod_spec(SERVER_CORE), {"nodeSelector": "unsteered", "tolerations": "fails"}),
        (windows_spec(tolerations=[{**TOLERATION, "value": "Windows"}]), {"tolerations": "fails"}),
        (windows_spec(nodeSelector={**ON_WINDOWS, "pool": "sql"}), {"nodeSelector": "fails"}),
        (pod_spec(runtimeClassName="windows-2025"), {"runtimeClassName": "fails"}),
        (pod_spec(SERVER_CORE, runtimeClassName="windows2022"), {"runtimeClassName": "rejected"}),
    ],
)
def test_steering_among_real_nodes(spec, expected):
    draining = ("os=windows:NoSchedule", "node.kubernetes.io/unschedulable:NoSchedule")
    assert found(spec, cluster(windows_node(taints=draining, pool="iis"))) == expected


def test_what_may_do_no_harm_is_a_note_and_no_finding():
    result = judged(workload(windows_spec(container=mount(subPath="a"), tolerations=[])))
    assert (result["findings"], result.get("failed")) == ([], None)
    assert [note["field"] for note in result["notes"]] == [f"spec.{FIRST}.volumeMounts[0].subPath", "spec.tolerations"]
    assert judged(workload(windows_spec()))["notes"] == []


def test_pod_that_can_land_nowhere_is_told_why():
    fleet = cluster(windows_node())
    assert "does not tolerate the taint os=windows:NoSchedule" in message(windows_spec(tolerations=[]), fleet)
    assert "no Windows node meets pool In sql." in message(
        windows_spec(nodeSelector={**ON_WINDOWS, "pool": "sql"}), fleet
    )
    assert "the cluster has no Windows node" in message(windows_spec(), cluster())


def test_daemonset_may_select_nodes_that_the_cluster_lacks_but_must_tolerate_those_it_has():
    fleet = cluster(windows_node())
    assert found(windows_spec(OWN_IMAGE, nodeSelector={BUILD: "10.0.17763"}), fleet, "DaemonSet") == {}
    assert found(windows_spec(tolerations=[]), fleet, "DaemonSet") == {"tolerations": "fails"}


def test_runtime_class_in_the_files_steers_their_pods():
    brought = {"kind": "RuntimeClass", "metadata": {"name": "iis"}, "scheduling": {"nodeSelector": ON_WINDOWS}}
    spec = pod_spec(runtimeClassName="iis", tolerations=[TOLERATION], hostNetwork=True)
    assert found(spec, cluster(windows_node()).with_classes_of([brought])) == {"hostNetwork": "ignored"}


@pytest.mark.parametrize(
    ("tag", "builds", "effect"),
    [
        ("ltsc2022", [20348], None),
        ("ltsc2022", [20348, 26100], None),
        ("ltsc2019", [20348, 26100], "fails"),
        ("ltsc2025", [20348], "fails"),
        ("ltsc2022", [17763], "fails"),
        ("ltsc2019", [17763, 20348], "unsteered"),
        ("ltsc2025", [20348, 26100], "unsteered"),
    ],
)
def test_base_image_is_compared_with_the_builds_that_the_pod_can_land_on(tag, builds, effect):
    fleet = cluster(*(windows_node(f"win-{build}", build) for build in builds))
    spec = windows_spec(f"mcr.microsoft.com/windows/nanoserver:{tag}")
    assert found(spec, fleet) == ({f"{FIRST}.image": effect} if effect else {})


def test_wrong_build_is_cured_by_the_fix_that_is_offered():
    fleet, old = cluster(windows_node("old", 17763), windows_node("new")), SERVER_CORE.replace("2022", "2019")
    assert "land on new, where that cannot start. Use runtimeClassName: windows-2019" in message(
        windows_spec(old), fleet
    )
    assert found(windows_spec(old, runtimeClassName="windows-2019"), fleet) == {}


def test_host_process_and_hyper_v_run_an_older_image():
    fleet = cluster(windows_node(**{"mixedfleet.kubeadm/hyperv": "true"}))
    old = SERVER_CORE.replace("2022", "2019")
    assert found(windows_spec(old, **HOST_PROCESS), fleet) == {}
    assert found(windows_spec(old, runtimeClassName="windows-hyperv"), fleet) == {}


def test_hyper_v_runs_no_image_that_is_newer_than_its_host():
    hyperv = {"mixedfleet.kubeadm/hyperv": "true"}
    old, new = windows_node("old", **hyperv), windows_node("new", 26100, **hyperv)
    spec = windows_spec(SERVER_CORE.replace("2022", "2025"), runtimeClassName="windows-hyperv")
    assert found(spec, cluster(old, windows_node("without-hyper-v", 26100))) == {f"{FIRST}.image": "fails"}
    assert found(spec | {"nodeSelector": {BUILD: "10.0.20348"}}) == {f"{FIRST}.image": "fails"}
    assert found(spec, cluster(new)) == found(spec) == {}
    # Another RuntimeClass would end the isolation.
    advice = message(spec, cluster(old, new))
    assert advice.endswith(f"land on old, where that cannot start. Use the nodeSelector {BUILD}: 10.0.26100.")


def test_without_a_cluster_a_build_is_wrong_only_if_no_node_could_run_it():
    old = SERVER_CORE.replace("2022", "2019")
    assert found(windows_spec(old)) == {}
    assert found(windows_spec(old, nodeSelector={BUILD: "10.0.20348"})) == {f"{FIRST}.image": "fails"}
    assert found(windows_spec(SERVER_CORE.replace("2022", "2016"))) == {f"{FIRST}.image": "fails"}
    assert found(windows_spec(initContainers=[{"name": "a", "image": old}])) == {f"{FIRST}.image": "fails"}


def mount(**fields):
    return {"volumeMounts": [{"name": "data", "mountPath": "C:\\data", **fields}]}


def as_user(name, **context):
    return {"securityContext": {"windowsOptions": {"runAsUserName": name}, **context}}


@pytest.mark.parametrize(
    ("container", "field", "effect"),
    [
        ({"securityContext": {"runAsUser": 0}}, "securityContext.runAsUser", "ignored"),
        ({"securityContext": {"privileged": True}}, "securityContext.privileged", "ignored"),
        ({"securityContext": {"privileged": False, "capabilities": {}, "runAsNonRoot": True}}, None, None),
        (as_user("ContainerAdministrator", runAsNonRoot=True), "securityContext.runAsNonRoot", "fails"),
        (as_user("ContainerUser", runAsNonRoot=True), None, None),
        (mount(mountPath="C:"), "volumeMounts[0].mountPath", "fails"),
        (mount(mountPath="D:", subPath="one", mountPropagation="None"), None, None),
        (mount(mountPropagation="HostToContainer"), "volumeMounts[0].mountPropagation", "ignored"),
        (mount(readOnly=True, recursiveReadOnly="Enabled"), "volumeMounts[0].recursiveReadOnly", "fails"),
        ({"volumeDevices": [{"name": "disk", "devicePath": "/dev/xvda"}]}, "volumeDevices", "fails"),
        ({"resources": {"limits": {"cpu": 1, "hugepages-2Mi": "4Mi"}}}, "resources.limits.hugepages-2Mi", "fails"),
        ({"ports": [{"containerPort": 80}, {"containerPort": 81, "hostPort": 81}]}, "ports[1].hostPort", "ignored"),
        ({"image": "busybox:1.36"}, "image", "fails"),
        ({"livenessProbe": {"exec": {"command": ["/bin/sh"]}}}, "livenessProbe.exec.command", "fails"),
        ({"image": OWN_IMAGE, "command": ["/bin/sh"]}, None, None),
        ({"image": "mcr.microsoft.com/windows/nanoserver:ltsc2022", "command": ["PowerShell"]}, "command", "fails"),
        ({"command": ["powershell"]}, None, None),
    ],
)
@pytest.mark.parametrize("place", ["containers", "initContainers"])
def test_container_on_a_windows_node(container, field, effect, place):
    spec = windows_spec(**{place: [{"name": "it", "image": SERVER_CORE, **container}]})
    assert found(spec) == ({f"{place}[0].{field}": effect} if field else {})


@pytest.mark.parametrize(
    ("source", "field", "effect"),
    [
        ({"nfs": {"server": "nas", "path": "/"}}, "nfs", "fails"),
        ({"emptyDir": {"medium": "Memory"}}, "emptyDir.medium", "ignored"),
        ({"emptyDir": {"medium": "HugePages-2Mi"}}, "emptyDir.medium", "fails"),
        ({"hostPath": {"path": "/dev/sda", "type": "BlockDevice"}}, "hostPath.type", "fails"),
        ({"secret": {"defaultMode": 0o400}}, "secret.defaultMode", "ignored"),
        (
            {"projected": {"sources": [{"secret": {"items": [{"mode": 0}]}}]}},
            "projected.sources[0].secret.items[0].mode",
            "ignored",
        ),
        ({"configMap": {"defaultMode": 420}}, None, None),
        ({"hostPath": {"path": "D:\\logs"}}, None, None),
    ],
)
def test_volume_on_a_windows_node(source, field, effect):
    spec = windows_spec(container=mount(), volumes=[{"name": "data", **source}])
    assert found(spec) == ({f"volumes[0].{field}": effect} if field else {})


def test_pod_settings_on_a_windows_node():
    context = {"fsGroup": 2000, "sysctls": [{"name": "net.ipv4.tcp_syncookies", "value": "1"}]}
    assert found(windows_spec(hostNetwork=True, dnsPolicy="ClusterFirstWithHostNet", securityContext=context)) == {
        "hostNetwork": "ignored",
        "dnsPolicy": "ignored",
        "securityContext.fsGroup": "ignored",
        "securityContext.sysctls": "fails",
    }
    assert found(windows_spec(), kind="Deployment") == {}
    [finding] = judged(workload(windows_spec(), labels=ON_LINUX))["findings"]
    assert (finding["field"], finding["effect"]) == (f"metadata.labels.{OS}", "fails")


def test_container_inherits_the_pod_s_account_unless_it_has_its_own():
    strict = as_user("ContainerAdministrator", runAsNonRoot=True)
    assert found(windows_spec(**strict)) == {"securityContext.runAsNonRoot": "fails"}
    assert found(windows_spec(container=as_user("ContainerUser"), **strict)) == {}


def test_host_process_pod():
    assert found(windows_spec(container={"ports": [{"hostPort": 9182}]}, **HOST_PROCESS)) == {}
    container = {**mount(), **as_user("ContainerUser", runAsNonRoot=True)}
    pipe = {"name": "data", "hostPath": {"path": "\\\\.\\pipe\\agent"}}
    assert found(windows_spec(container=container, volumes=[pipe], **HOST_PROCESS)) == {
        f"{FIRST}.volumeMounts[0]": "fails",
        f"{FIRST}.securityContext.windowsOptions.runAsUserName": "fails",
        f"{FIRST}.securityContext.runAsNonRoot": "ignored",
    }


@pytest.mark.parametrize(("backend", "effects"), [("vxlan", ["ignored"]), ("host-gw", [])])
def test_host_port_depends_on_the_pod_network(backend, effects):
    fleet = cluster(windows_node(annotations={"flannel.alpha.coreos.com/backend-type": backend}))
    assert list(found(windows_spec(container={"ports": [{"hostPort": 80}]}), fleet).values()) == effects


@pytest.mark.parametrize(("has_webhook", "effects"), [(False, ["ignored"]), (True, []), (None, [])])
def test_gmsa_name_needs_the_webhook(has_webhook, effects):
    spec = windows_spec(securityContext={"windowsOptions": {"gmsaCredentialSpecName": "web"}})
    assert list(found(spec, cluster(windows_node(), has_gmsa_webhook=has_webhook)).values()) == effects


@pytest.mark.parametrize(("minor", "effects"), [(33, ("ignored", "ignored")), (34, ("rejected", "fails"))])
def test_pod_level_resources_depend_on_the_version(minor, effects):
    fleet, resources = cluster(windows_node(), version=Version(1, minor, 0)), {"limits": {"cpu": "1"}}
    specs = (windows_spec(resources=resources, os=WINDOWS), windows_spec(resources=resources))
    assert tuple(found(spec, fleet)["resources"] for spec in specs) == effects


def test_text_of_a_manifest_cannot_steer_the_terminal():
    result = judged(workload(windows_spec(hostNetwork=True), name="a\x1b[2J\nb" + "c" * 9000))
    assert result["report"][0].startswith("Pod/a?[2J?bccc")
    assert len(result["report"][0]) < 300


def test_no_secret_of_a_pod_is_quoted():
    options = {"runAsUserName": "svc:hunter2", "gmsaCredentialSpec": "hunter2" * 10_000}
    container = {
        "command": ["/bin/sh", "-c", "login hunter2"],
        "env": [{"name": "PASSWORD", "value": "hunter2"}],
        "securityContext": {"windowsOptions": options, "runAsUser": "hunter2"},
    }
    result = judged(workload(windows_spec(container=container)))
    assert len(result["findings"]) == 4
    assert "hunter2" not in json.dumps(result)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@settings(max_examples=400)
@given(st.data())
def test_any_value_in_any_place_gives_findings_and_no_crash(data):
    container = {**HARDENED, **mount(), "command": ["cmd"], "ports": [{"hostPort": 1}], "resources": {"limits": {}}}
    spec = windows_spec(
        container=container,
        os=WINDOWS,
        affinity=affinity([("cores", "Gt", "4"), (BUILD, "In", "10.0.20348")]),
        volumes=[{"name": "data", "projected": {"sources": [{"secret": {"items": [{"mode": 1}]}}]}}],
        runtimeClassName="windows",
        **HOST_PROCESS,
    )
    manifest = workload(spec, "Deployment")
    holder, key = data.draw(st.sampled_from(list(places(manifest))))
    holder[key] = data.draw(st.sampled_from([None, True, 0, 1.5, "", "\ud800", [], [None], [[]], {}, {"a": {}}]))
    result = judged(manifest, data.draw(st.sampled_from([NO_CLUSTER, cluster(windows_node(cores="8"))])))
    assert result.get("failed", False) == any(item["effect"] in ("rejected", "fails") for item in result["findings"])
    json.dumps(result, ensure_ascii=False).encode()
