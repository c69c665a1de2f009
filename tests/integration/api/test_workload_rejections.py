"""The effect `rejected`, against the real API server's verdict on generated workloads."""

import random
import re
from collections import Counter

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.check import check
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.fleet import Fleet, RuntimeClass
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.templates import templates_in

from tests.api_server import api_server
from tests.lab.layout import VERSIONS
from tests.manifests import BUILD, KINDS, ON_LINUX, ON_WINDOWS, TOLERATION, affinity, collection_path, workload

SEED = 20348
CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"
RUNTIME_CLASS = {
    "metadata": {"name": "generated"},
    "handler": "runhcs-wcow-process",
    "scheduling": {"nodeSelector": {**ON_WINDOWS, BUILD: "10.0.20348"}},
}
SWITCH = [True, False]
# Every field of a security context in the API, whether the check has a rule for it or not.
EITHER_CONTEXT = {
    "appArmorProfile": [{"type": "RuntimeDefault"}],
    "runAsGroup": [0, 3000],
    "runAsNonRoot": SWITCH,
    "runAsUser": [0, 1000],
    "seLinuxOptions": [{}, {"level": "s0:c1"}],
    "seccompProfile": [{"type": "RuntimeDefault"}],
}
POD_CONTEXT = {
    **EITHER_CONTEXT,
    "fsGroup": [0, 2000],
    "fsGroupChangePolicy": ["Always"],
    "seLinuxChangePolicy": ["Recursive"],
    "supplementalGroups": [[], [4000]],
    "supplementalGroupsPolicy": ["Merge"],
    "sysctls": [[], [{"name": "vm.swappiness", "value": "1"}]],
}
CONTAINER_CONTEXT = {
    **EITHER_CONTEXT,
    "allowPrivilegeEscalation": SWITCH,
    "capabilities": [{}, {"drop": ["ALL"]}, {"add": ["SYS_ADMIN"]}, {"add": ["CAP_SYS_ADMIN"]}],
    "privileged": SWITCH,
    "procMount": ["Default", "Unmasked"],
    "readOnlyRootFilesystem": SWITCH,
}
POD = {
    **dict.fromkeys(("hostIPC", "hostNetwork", "hostPID", "hostUsers", "shareProcessNamespace"), SWITCH),
    "affinity": [
        affinity([("kubernetes.io/os", "In", "windows")]),
        affinity([("kubernetes.io/os", "In")]),
        affinity([(BUILD, "Exists", "10.0.20348")]),
        affinity([("kubernetes.io/os", "Equals", "windows")]),
        affinity([("cores", "Gt", "4")], []),
        affinity(),
    ],
    "dnsPolicy": ["ClusterFirstWithHostNet"],
    "nodeSelector": [ON_WINDOWS, ON_LINUX, {BUILD: "10.0.17763"}, {BUILD: "10.0.20348"}],
    "resources": [{}, {"limits": {"cpu": "1"}}],
    "tolerations": [
        [TOLERATION],
        [{"operator": "Exists"}],
        [{**TOLERATION, "operator": "Exists"}],
        [{**TOLERATION, "operator": "Equals"}],
        [{**TOLERATION, "effect": "noschedule"}],
        [{**TOLERATION, "tolerationSeconds": 60}],
        [{"value": "windows"}],
    ],
}
MOUNTS = [[{"name": "data", "mountPath": "C:\\data", "mountPropagation": way}] for way in ("None", "Bidirectional")]
ACCOUNT_PARTS = [
    *("ContainerUser", "NT AUTHORITY", "corp.example.com", "svc$", "Jürgen", "\\", "\\", "\\", ".", " ", "-", "_"),
    *("a" * 15, "b" * 63, "c" * 104, "é" * 15, "é" * 53, ("d" * 63 + ".") * 3, *'@/:"[]*+\t\n\x7f'),
]
WINDOWS_OPTIONS = {
    "gmsaCredentialSpec": ["{}", "", "x" * 65536, "é" * 32769],
    "gmsaCredentialSpecName": ["web", "web.corp", "", "Web", "CORP\\web$", "w" * 253, "w" * 254],
    "hostProcess": SWITCH,
    "runAsUserName": ["ContainerUser", "NT AUTHORITY\\SYSTEM", ""],
}
# The API server stops at the first of these, so that only its verdict can be compared.
SLIPS = [
    {"os": "windows"},
    {"hostNetwork": "true"},
    {"nodeSelector": {BUILD: 2022}},
    {"nodeSelector": ["kubernetes.io/os=windows"]},
    {"tolerations": TOLERATION},
    {"windowsOptions": {"hostProcess": True}},
    {"securityContext": {"runAsUser": "ContainerUser"}},
    {"securityContext": {"runAsUserName": "ContainerUser"}},
    {"securityContext": {"windowsOptions": {"runAsUsername": "ContainerUser"}}},
    {"securityContext": {"windowsOptions": {"hostProcess": "true"}}},
]


def some(chance, choices, rate):
    return {name: chance.choice([*values, None]) for name, values in choices.items() if chance.random() < rate}


def context(chance, choices, rate):
    found = some(chance, choices, rate)
    if chance.random() < 3 * rate:
        found["windowsOptions"] = some(chance, WINDOWS_OPTIONS, 0.3)
    return found


def generated(chance, kinds):
    # Most have few settings, so that one missing rule changes the verdict. Some have many, which then combine.
    rate = chance.choice([0.01, 0.03, 0.03, 0.08, 0.4])
    kind = chance.choice(["Pod"] * 4 + kinds)
    containers = [
        {
            "name": f"c{index}",
            "image": "example",
            "securityContext": context(chance, CONTAINER_CONTEXT, rate),
            **some(chance, {"volumeMounts": MOUNTS}, rate),
        }
        for index in range(chance.randint(1, 3))
    ]
    spec = {
        "containers": containers[:2],
        "initContainers": containers[2:],
        "volumes": [{"name": "data", "emptyDir": {}}],
        "securityContext": context(chance, POD_CONTEXT, rate),
        "os": chance.choice(
            [*[{"name": "windows"}] * 9, *[None] * 6, *[{"name": "linux"}] * 3, {"name": "Windows"}, {}]
        ),
        **some(chance, POD, 2 * rate),
    }
    theme = chance.random()
    if theme < 0.15:
        spec["hostNetwork"] = chance.random() < 0.8
        for holder in chance.sample([spec, *containers], chance.randint(1, 2)):
            holder["securityContext"]["windowsOptions"] = {"hostProcess": chance.random() < 0.85}
    elif theme < 0.35:
        account = "".join(chance.choices(ACCOUNT_PARTS, k=chance.randint(1, 3)))
        account += chance.choice(["", "\\web"])
        chance.choice([spec, *containers])["securityContext"]["windowsOptions"] = {"runAsUserName": account}
    elif theme < 0.38:
        spec.update(chance.choice(SLIPS))
    # For other kinds, the API server looks the class up only when their controller makes a pod.
    elif theme < 0.5 and kind == "Pod":
        spec["runtimeClassName"] = chance.choice(["generated", "generated", "absent"])
        spec["nodeSelector"] = chance.choice(POD["nodeSelector"])
    return workload(spec, kind)


def blamed_by_the_server(answer, prefix):
    return {cause["field"].removeprefix(prefix) for cause in answer.body["details"]["causes"]}


def is_same_place(ours, theirs):
    """The API server's paths are not always a manifest's: it blames the whole spec for a mix of containers, say."""
    if not theirs:
        return ours.endswith(".hostProcess")
    if theirs.endswith("].securityContext"):
        return ours == f"{theirs}.allowPrivilegeEscalation"
    spelled = {".os": ".os.name", ".HostPID": ".hostPID", ".HostIPC": ".hostIPC"}.get(theirs, theirs)
    spelled = spelled.replace(".securityContext.shareProcessNamespace", ".shareProcessNamespace")
    return re.sub(r"volumeMounts\[\d+\]", "volumeMounts", ours) == spelled


def compare(api, count):
    fleet = Fleet([], {"generated": RuntimeClass.from_api(RUNTIME_CLASS)}, Version.parse(api.version))
    chance, verdicts = random.Random(SEED), Counter()
    # Before 1.34, the API server stores any StatefulSet, and rejects only its pods.
    kinds = [kind for kind in KINDS if kind != "StatefulSet" or fleet.version >= Version(1, 34, 0)]
    api.create(CLASSES, RUNTIME_CLASS)
    try:
        for _index in range(count):
            manifest = generated(chance, kinds)
            prefix = KINDS[manifest["kind"]][1]
            path = collection_path(manifest["kind"]) + "?dryRun=All&fieldValidation=Strict"
            answer = api.request("POST", path, manifest)
            findings = check(templates_in(manifest, "generated.json"), fleet)["findings"]
            ours = {item["field"].removeprefix(prefix) for item in findings if item["effect"] == "rejected"}
            story = f"{answer.message[:1500]}\nThe check rejects {ours} of {str(manifest)[:1500]}"
            assert bool(ours) != answer.ok, story
            verdicts[answer.status] += 1
            if answer.status == 422:
                theirs = blamed_by_the_server(answer, prefix)
                assert [one for one in ours if not any(is_same_place(one, other) for other in theirs)] == [], story
                assert [other for other in theirs if not any(is_same_place(one, other) for one in ours)] == [], story
    finally:
        api.delete(f"{CLASSES}/generated")
    # Admitted, unreadable, refused for its RuntimeClass, and invalid.
    assert set(verdicts) == {201, 400, 403, 422}
    assert min(verdicts[201], verdicts[422]) > count / 4


def test_check_rejects_what_the_api_server_rejects_and_for_the_same_fields(api):
    compare(api, 2000)


def test_generator_knows_every_field_of_a_security_context(api):
    schemas = api.get("/openapi/v3/api/v1")["components"]["schemas"]
    for name, generated_fields in {
        "PodSecurityContext": {*POD_CONTEXT, "windowsOptions"},
        "SecurityContext": {*CONTAINER_CONTEXT, "windowsOptions"},
        "WindowsSecurityContextOptions": set(WINDOWS_OPTIONS),
    }.items():
        assert set(schemas[f"io.k8s.api.core.v1.{name}"]["properties"]) == generated_fields


@pytest.mark.slow
@pytest.mark.parametrize("version", VERSIONS)
def test_they_agree_on_many_more_in_every_version(version):
    with api_server(version) as api:
        compare(api, 10_000)
