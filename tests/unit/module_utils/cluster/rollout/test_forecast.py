"""What a plan says that a drain or a removal would cost, and what it refuses."""

from __future__ import annotations

import re

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.losses import refused_losses
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.volumes import (
    LocalVolume,
    stranded,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.workloads import Workload
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.settings import RolloutSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal

JOBS = ("upgrade", "patching", "removal")
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
NAME, HOSTNAME = "app.kubernetes.io/name", "kubernetes.io/hostname"
STATEFUL_SET, JOB = "apps/v1/StatefulSet", "batch/v1/Job"
DISRUPTION = {"onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
IGNORE = {"action": "Ignore", **DISRUPTION}


@pytest.fixture
def plan(start):
    return lambda job="upgrade", nodes=("win-1",), **variables: start(nodes=nodes).plan(job, **variables)


def empty_dirs(*names, **source):
    return {"volumes": [{"name": name, "emptyDir": source} for name in names]}


def pasted(refusal):
    return dict(re.findall(r"-e (\w+)=(\S+)", refusal))


def test_pod_that_will_hold_a_drain_for_long_is_named(api, plan):
    api.add_pod("worker", "win-1", spec={"terminationGracePeriodSeconds": 3600})
    api.add_pod("quick", "win-1")
    page, refusal = plan()
    assert ("win-1: pod shop/worker may take 3600 s to stop" in page, "quick" in page, refusal) == (True, False, "")


@pytest.mark.parametrize("job", JOBS)
def test_emptydir_data_is_refused_until_the_printed_line_is_pasted(api, plan, job):
    api.add_pod("a", "win-1", owner="web-7d9c", spec=empty_dirs("uploads"), labels={"pod-template-hash": "7d9c"})
    api.add_pod("b", "win-1", owner="report-29381760", kind=JOB, spec=empty_dirs("work"))
    api.add_pod("c", "win-1", owner="queue", kind=STATEFUL_SET, spec=empty_dirs("spool"))
    api.add_pod("elsewhere", "win-2", owner="other", spec=empty_dirs("data"))
    refusal = plan(job, kube_drain_delete_emptydir_data="shop/queue")[1]
    assert "win-1: pod shop/a would lose its emptyDir data (uploads)" in refusal
    assert pasted(refusal) == {"kube_drain_delete_emptydir_data": "shop/queue,shop/report,shop/web"}
    page, refusal = plan(job, **pasted(refusal))
    assert ("win-1: pod shop/a loses its emptyDir data (uploads)" in page, refusal) == (True, "")


@pytest.mark.parametrize(
    ("value", "is_covered"),
    [
        *((value, True) for value in (True, "true", "shop", ["other", "shop/web"], '["shop/web"]', "shop/web-1")),
        *((value, False) for value in (False, "no", [], "sho", "shop/we", "other/web", "web")),
    ],
)
def test_setting_covers_only_what_it_names(api, plan, value, is_covered):
    api.add_pod("web-1", "win-1", spec=empty_dirs("uploads"))
    assert (plan(kube_drain_delete_emptydir_data=value)[1] == "") == is_covered


@pytest.mark.parametrize("value", ["shop/Deployment/web", "Shop", "shop/*", {"shop": True}, [True]])
def test_setting_that_names_no_workload_is_refused_by_name(plan, value):
    with pytest.raises(Refusal, match="kube_drain_delete_emptydir_data"):
        plan(kube_drain_delete_emptydir_data=value)


# The labels and emptyDir volumes of each project's own manifest, chart or operator.
SCRATCH = {
    "metrics-server": ({"k8s-app": "metrics-server"}, ["tmp-dir"]),
    "metrics-server's chart, and kubespray": ({NAME: "metrics-server"}, ["tmp"]),
    "ingress-nginx": ({NAME: "ingress-nginx"}, ["modules"]),
    "NGINX": ({NAME: "nginx-ingress"}, ["nginx-etc", "nginx-lib", "nginx-state", "nginx-log", "nginx-cache"]),
    "Traefik": ({NAME: "traefik"}, ["data", "tmp", "plugins"]),
    "Contour": ({"app": "envoy"}, ["envoy-admin", "envoy-config"]),
    "Kong": ({NAME: "kong"}, ["edge-kong-prefix-dir", "edge-kong-tmp"]),
    "CSI controllers": ({"app": "csi-smb-controller"}, ["socket-dir"]),
    "Trident": ({"app": "controller.csi.trident.netapp.io"}, ["socket-dir", "asup-dir"]),
    "Rook's operator": ({"app": "rook-ceph-operator"}, ["rook-config", "default-config-dir"]),
    "Rook's daemons": ({"app": "rook-ceph-mgr", "rook_cluster": "rook-ceph"}, ["ceph-daemon-data"]),
    "CloudNativePG": ({"cnpg.io/cluster": "db"}, ["scratch-data"]),
    "CloudNativePG with a backup plugin": ({"cnpg.io/cluster": "db"}, ["scratch-data", "plugins"]),
    "CloudNativePG's operator": ({NAME: "cloudnative-pg"}, ["scratch-data"]),
    "Longhorn": ({NAME: "longhorn", "app": "longhorn-ui"}, ["nginx-cache", "nginx-config", "var-run"]),
    "Dashboard, as kubespray installs it": ({"k8s-app": "kubernetes-dashboard"}, ["tmp-volume"]),
    "Dashboard's scraper, as kubespray installs it": ({"k8s-app": "kubernetes-metrics-scraper"}, ["tmp-volume"]),
    "Dashboard's chart": ({NAME: "kubernetes-dashboard-api"}, ["tmp-volume"]),
    "Argo CD's repositories": (
        {NAME: "argocd-repo-server"},
        ["gpg-keyring", "tmp", "helm-working-dir", "var-files", "plugins"],
    ),
    "Argo CD's server": ({NAME: "argocd-server"}, ["plugins-home", "tmp", "styles"]),
    "Argo CD's controller": (
        {NAME: "argocd-application-controller"},
        ["argocd-home", "argocd-application-controller-tmp"],
    ),
    "Argo CD's Dex": ({NAME: "argocd-dex-server"}, ["static-files", "dexconfig"]),
    "Flux's sources": ({"app": "source-controller"}, ["data", "tmp"]),
    "Flux's other controllers": ({"app": "kustomize-controller"}, ["temp"]),
    "Velero": ({NAME: "velero"}, ["plugins", "scratch"]),
    "Hubble": ({"k8s-app": "hubble-ui"}, ["tmp-dir"]),
    "prometheus-adapter": ({NAME: "prometheus-adapter"}, ["tmpfs", "volume-serving-cert"]),
    "Istio's gateway": ({"app": "istio-ingressgateway"}, ["workload-socket", "istio-envoy", "istio-data"]),
    "Istio": ({}, ["workload-socket", "credential-socket", "workload-certs", "istio-data"]),
    "Linkerd": ({}, ["linkerd-proxy-init-xtables-lock"]),
    "OpenTelemetry": ({}, ["opentelemetry-auto-instrumentation-java"]),
    "Datadog": ({}, ["datadog-auto-instrumentation", "datadog-auto-instrumentation-etc"]),
}


@pytest.mark.parametrize(("labels", "volumes"), SCRATCH.values(), ids=SCRATCH)
def test_usual_add_on_needs_no_setting_and_hides_no_other_volume(api, plan, labels, volumes):
    api.add_pod("add-on", "win-1", labels=labels, spec=empty_dirs(*volumes))
    page, refusal = plan()
    assert ("emptyDir" in page, refusal) == (False, "")
    api.add_pod("add-on", "win-1", labels=labels, spec=empty_dirs(*volumes, "uploads"))
    assert "emptyDir data (uploads)" in plan()[1]


@pytest.mark.parametrize(
    ("annotations", "spec", "at_stake"),
    [
        ({}, empty_dirs("a", medium="Memory"), None),
        ({}, empty_dirs("a", medium="HugePages-2Mi"), None),
        ({SAFE: "true"}, empty_dirs("a", "b"), None),
        ({f"{SAFE}-local-volumes": "a,b"}, empty_dirs("a", "b"), None),
        ({f"{SAFE}-local-volumes": "a"}, empty_dirs("a", "b"), "b"),
        ({}, empty_dirs("data", "tmp", "tmp-dir", "scratch-data"), "data, tmp, tmp-dir, scratch-data"),
    ],
)
def test_only_what_its_owner_calls_scratch_is_scratch(api, plan, annotations, spec, at_stake):
    api.add_pod("web-1", "win-1", annotations=annotations, spec=spec)
    assert re.findall(r"emptyDir data \((.*?)\)", plan()[1]) == ([at_stake] if at_stake else [])


def test_protected_pod_is_named_and_not_refused(api, plan):
    api.add_pod("render", "win-1", annotations={SAFE: "false"})
    page, refusal = plan()
    assert (f"win-1: pod shop/render is protected by {SAFE}" in page, refusal) == (True, "")
    assert f"win-1: pod shop/render is evicted in spite of {SAFE}" in plan(**pasted(page))[0]


def policy(*rules):
    return {"podFailurePolicy": {"rules": list(rules)}}


def on_codes(action, operator, *values):
    return {"action": action, "onExitCodes": {"operator": operator, "values": list(values)}}


@pytest.mark.parametrize(
    ("spec", "failed", "pods", "fails"),
    [
        ({"backoffLimit": 0}, 0, 1, True),
        ({"backoffLimit": 6}, 5, 1, False),
        ({"backoffLimit": 6}, 6, 1, True),
        ({"backoffLimit": 1}, 0, 2, True),
        ({"backoffLimit": 0, **policy(IGNORE)}, 0, 1, False),
        ({"backoffLimit": 6, **policy({"action": "FailJob", **DISRUPTION})}, 0, 1, True),
        (
            {"backoffLimit": 6, **policy(on_codes("FailJob", "NotIn", 3), IGNORE)},
            0,
            1,
            True,
        ),
        ({"backoffLimit": 0, **policy(on_codes("FailJob", "In", 3), IGNORE)}, 0, 1, False),
        ({"backoffLimit": 2**31 - 1, "backoffLimitPerIndex": 0}, 0, 1, True),
        ({"backoffLimit": 2**31 - 1, "backoffLimitPerIndex": 1}, 4, 2, False),
    ],
)
def test_job_is_named_with_what_an_eviction_does_to_it(api, plan, spec, failed, pods, fails):
    api.jobs.append({"metadata": {"namespace": "shop", "name": "import"}, "spec": spec, "status": {"failed": failed}})
    for number in range(pods):
        api.add_pod(f"import-{number}", "win-1", owner="import", kind=JOB)
    page, refusal = plan()
    assert f"win-1: Job shop/import {'fails for good' if fails else 'starts over'}" in page
    assert refusal == ""


def add_volume(api, *values, key=HOSTNAME, source="local", claim="data-db-0"):
    for name, node in api.nodes.items():
        node["metadata"]["labels"] = {HOSTNAME: name, "topology.topolvm.io/node": name, "zone": f"zone-of-{name}"}
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}]
    spec = {source: {"path": "/mnt/disk"}}
    spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}} if values else {}
    spec |= {"claimRef": {"namespace": "shop", "name": claim}} if claim else {}
    api.volumes.append({"metadata": {"name": "pv-1"}, "spec": spec})


def add_database(api, name="db-0", node="win-1", **metadata):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}}]
    api.add_pod(name, node, owner="db", spec={"volumes": volumes}, **{"kind": STATEFUL_SET, **metadata})


@pytest.mark.parametrize("job", ["upgrade", "patching"])
def test_pod_that_a_volume_ties_to_its_node_is_said_to_be_down_meanwhile(api, plan, job):
    add_volume(api, "win-1")
    add_database(api)
    page, refusal = plan(job)
    assert ("win-1: pod shop/db-0 is down until the node is back" in page, refusal) == (True, "")


def test_pod_that_could_leave_its_host_path_volume_behind_is_named(api, plan):
    add_volume(api, source="hostPath")
    add_database(api)
    page, refusal = plan()
    assert ("win-1: pod shop/db-0 may start on another node, without the data" in page, refusal) == (True, "")


@pytest.mark.parametrize(
    ("values", "volume", "has_pod"),
    [
        (["win-1"], {}, True),
        (["win-1"], {}, False),
        (["win-1", "win-2"], {}, True),
        (["win-1"], {"source": "csi", "key": "topology.topolvm.io/node"}, True),
        (["zone-of-win-1"], {"key": "zone"}, True),
        ([], {"source": "hostPath"}, True),
    ],
)
def test_removal_that_strands_a_volume_is_refused_until_the_loss_is_accepted(api, plan, values, volume, has_pod):
    add_volume(api, *values, **volume)
    if has_pod:
        add_database(api)
    refusal = plan("removal", ["win-1", "win-2"])[1]
    assert re.match(r"win-1(, win-2)?: volume pv-1 \(claim shop/data-db-0\)", refusal)
    page, refusal = plan("removal", ["win-1", "win-2"], **pasted(refusal))
    assert (re.search(r"(?s)Lost.*volume pv-1", page) is not None, refusal) == (True, "")


@pytest.mark.parametrize(
    ("values", "volume"),
    [
        (["win-2"], {}),
        (["win-1", "win-2"], {}),
        (["win-1"], {"claim": None}),
        (["zone-of-win-1"], {"source": "csi", "key": "zone"}),
        ([], {"source": "nfs"}),
    ],
)
def test_volume_that_is_empty_or_lives_elsewhere_does_not_stop_a_removal(api, plan, values, volume):
    add_volume(api, *values, **volume)
    add_database(api)
    page, refusal = plan("removal")
    assert ("pv-1" in page, refusal) == (False, "")


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("reference", [{}, {"name": "data-db-0"}])
def test_volume_whose_claim_reference_was_emptied_by_hand_is_unclaimed(api, plan, job, reference):
    add_volume(api, "win-1")
    api.volumes[0]["spec"]["claimRef"] = reference
    add_database(api)
    page, refusal = plan(job)
    assert ("pv-1" in page, refusal) == (False, "")


def test_line_to_paste_keeps_what_one_group_has_accepted_with_true():
    accepting = RolloutSettings(kube_drain_delete_emptydir_data=True, kube_abandon_local_volumes=True)
    nodes, held = {"win-1": accepting, "win-2": RolloutSettings()}, {"a": "win-1", "b": "win-2"}
    pods = [Workload("shop", name, node, "owner", empty_dirs=["data"]) for name, node in held.items()]
    volumes = [LocalVolume("pv", "shop", name, frozenset([node])) for name, node in held.items()]
    assert pasted("\n".join(refused_losses(pods, nodes) + stranded(volumes, nodes)[1])) == {
        "kube_drain_delete_emptydir_data": "shop/a,shop/b",
        "kube_abandon_local_volumes": "shop/a,shop/b",
    }


@pytest.fixture
def broken_node(api):
    api.nodes["win-1"]["status"]["conditions"][0]["status"] = "Unknown"
    api.add_pod("web-1", "win-1", spec=empty_dirs("uploads"))
    api.add_pod("stray", "win-1", owner=None)
    api.add_spent_budget()
    api.budgets[0]["status"]["expectedPods"] = 1


@pytest.mark.usefixtures("broken_node")
def test_removal_of_a_notready_node_whose_host_answers_has_the_same_list_and_refusals(api, plan):
    api.add_pod("going", "win-1", spec=empty_dirs("spool"), deletionTimestamp="1970-01-01T00:00:00Z")
    refusal = plan("removal")[1]
    assert "pod shop/web-1 would lose its emptyDir data" in refusal
    assert "pod shop/stray has no controller" in refusal
    page, refusal = plan("removal", **pasted(refusal))
    assert refusal == ""
    for line in ("shop/web-1 loses its emptyDir", "shop/going loses its emptyDir", "shop/stray is deleted", "NotReady"):
        assert line in page


@pytest.mark.usefixtures("broken_node")
def test_removal_of_a_dead_host_lists_its_pods_and_is_refused_only_for_its_volumes(api, plan):
    page, refusal = plan("removal", host={"contacted": False})
    assert ("shop/web-1 loses its emptyDir" in page, "shop/stray is deleted" in page, refusal) == (True, True, "")
    add_volume(api, "win-1")
    assert "volume pv-1" in plan("removal", host={"contacted": False})[1]


def add_closed_budget(api, labels, owner=None):
    version, _slash, kind = (owner or "").rpartition("/")
    owners = [{"apiVersion": version, "kind": kind, "name": "db", "controller": True}] if owner else []
    api.budgets.append(
        {
            "metadata": {"namespace": "shop", "name": "db", "ownerReferences": owners},
            "spec": {"selector": {"matchLabels": labels}},
            "status": {"disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1},
        }
    )


# The pods' controller, the budget's owner, and whether the controller has a pod outside the budget.
OPERATED = {
    "CloudNativePG": ("postgresql.cnpg.io/v1/Cluster", "postgresql.cnpg.io/v1/Cluster", True),
    "Longhorn": ("longhorn.io/v1beta2/InstanceManager", None, False),
    "Rook": ("apps/v1/ReplicaSet", "ceph.rook.io/v1/CephCluster", False),
    "Zalando": (STATEFUL_SET, None, True),
    "any other": (STATEFUL_SET, "example.com/v1/Store", False),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("operator", OPERATED)
def test_budget_that_an_operator_opens_is_named_and_not_refused(api, plan, job, operator):
    kind, owner, has_replica = OPERATED[operator]
    add_database(api, kind=kind, labels={"role": "primary"})
    if has_replica:
        add_database(api, "db-1", "win-2", kind=kind, labels={"role": "replica"})
    add_closed_budget(api, {"role": "primary"}, owner)
    page, refusal = plan(job)
    assert (refusal, "exempt" in page) == ("", False)
    assert re.search(r"Budget shop/db .* win-1.*operator", page)


@pytest.mark.parametrize("owner", [None, "apps/v1/Deployment", "example.com/v1/Shop"])
def test_deployments_impossible_budget_is_refused(api, plan, owner):
    api.add_pod("web-1", "win-1", labels={"app": "web"})
    add_closed_budget(api, {"app": "web"}, owner)
    assert re.match(r"Budget shop/db allows no disruption.*kube_drain_exempt_budgets", plan()[1])


@pytest.mark.parametrize("budgets", [1, 2])
@pytest.mark.parametrize("label", ["app", "statefulset.kubernetes.io/pod-name"])
def test_stateful_pods_impossible_budget_is_refused_with_no_advice_to_delete_it(api, plan, budgets, label):
    add_database(api, labels={label: "db-0"})
    add_database(api, "db-1", "win-2", labels={"app": "db-0", "statefulset.kubernetes.io/pod-name": "db-1"})
    for _number in range(budgets):
        add_closed_budget(api, {label: "db-0"})
    refusal = plan()[1]
    assert ("shop/db" in refusal, "exempt" in refusal) == (True, False)


@pytest.mark.parametrize("operator", ["CloudNativePG", "Longhorn", "Zalando"])
def test_node_that_an_operator_must_clear_shares_no_wave_with_the_pods_that_take_over(api, start, operator):
    kind, owner, has_replica = OPERATED[operator]
    api.add_nodes("win-4")
    add_database(api, "db-0", "win-2", kind=kind, labels={"role": "primary"})
    add_database(api, "db-1", "win-3", kind=kind, labels={"role": "replica"})
    api.pods["db-1"]["metadata"]["ownerReferences"][0]["name"] = "db" if has_replica else "of-its-own"
    add_closed_budget(api, {"role": "primary"}, owner)
    run = start(nodes=list(api.nodes))
    assert run.plan("upgrade", kube_max_unavailable=3)[1] == ""
    assert run.waves == [["win-1"], ["win-2", "win-4"], ["win-3"]]
    run.roll_a_wave()
    run.steps("claim")
    assert list(run.wave) == ["win-2", "win-4"]


def test_budget_that_tied_pods_would_exhaust_is_named(api, plan):
    for name in ("db-0", "db-1"):
        add_volume(api, "win-1", claim=f"data-{name}")
        add_database(api, name, labels={"app": "db"})
    add_closed_budget(api, {"app": "db"})
    api.budgets[0]["status"].update(disruptionsAllowed=1, currentHealthy=3, desiredHealthy=2, expectedPods=3)
    page, refusal = plan()
    assert ("lets 1 of its 2 pods on win-1 go, and their volumes tie them" in page, refusal) == (True, "")
