import json

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pod_pages import (
    DO_NOT_DISRUPT,
    shorten_healthy_pods,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.workloads import workloads_from
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.status.cluster_status import mounted_secrets
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bench import api_objects
from tests.bench.generated_cluster import compact

TRAPS = st.sampled_from(
    ["nodeName", "emptyDir", "status", '}},{"metadata":{', '},"status":{', '"nodeName":"', '"containers":[{', "\\"]
)
MAPS = st.dictionaries(TRAPS, TRAPS, max_size=2)
VOLUMES = st.sampled_from(
    [
        {"name": "a", "emptyDir": {}},
        {"name": "b", "secret": {"secretName": "tls"}},
        {"name": "c", "projected": {"sources": [{"secret": {"name": "key"}}]}},
        {"name": "d", "csi": {"volumeAttributes": {"nodeName": "other"}}},
        {"name": "f", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "g", "hostPath": {"path": "/var/lib/store"}},
        {"name": "e", "ephemeral": {"volumeClaimTemplate": {"metadata": {}, "spec": {"resources": {}}}}},
    ]
)


def healthy(*volumes):
    return api_objects.pod("shop", "web", "win-1", "ReplicaSet/web", "web:1", {"app": "web"}, *volumes)


@st.composite
def pods(draw):
    pod = healthy(*draw(st.lists(VOLUMES, max_size=2)))
    metadata, status = pod["metadata"], pod["status"]
    metadata["labels"] = draw(MAPS)
    pod["spec"] |= draw(st.fixed_dictionaries({}, optional={"nodeSelector": MAPS}))
    metadata["annotations"] = draw(st.sampled_from([{}, {}, {DO_NOT_DISRUPT: "true"}, {DO_NOT_DISRUPT: "1h"}]))
    pod["metadata"] = metadata = dict(sorted(metadata.items(), key=lambda item: item[0] == "managedFields"))
    pod["spec"]["terminationGracePeriodSeconds"] = draw(st.sampled_from([0, 30, 3600]))
    pod["spec"]["containers"][0]["livenessProbe"] = {"terminationGracePeriodSeconds": 7}
    status["phase"] = draw(st.sampled_from(["Running", "Running", "Pending", "Failed"]))
    status["conditions"][2]["status"] = draw(st.sampled_from(["True", "True", "False"]))
    oddity = draw(st.integers(0, 6))
    if oddity == 1:
        del metadata["managedFields"]
    elif oddity == 2:
        metadata["deletionTimestamp"] = api_objects.CREATED
    elif oddity == 3:
        pod["spec"] = dict(reversed(pod["spec"].items()))
    elif oddity == 4:
        pod["status"] = {}
    return pod


def meaning(page):
    items = json.loads(page)["items"]
    return list(workloads_from(items)), [list(mounted_secrets(pod)) for pod in items]


@settings(max_examples=200)
@given(st.lists(pods(), max_size=4), st.sampled_from([compact, compact, json.dumps]))
def test_shortened_page_means_the_same(items, layout):
    page = layout({"metadata": {}, "items": items})
    assert meaning(shorten_healthy_pods(page)) == meaning(page)


def test_healthy_pods_shrink_to_a_tenth():
    page = compact({"metadata": {}, "items": [healthy()] * 100})
    assert len(shorten_healthy_pods(page)) < len(page) / 9
