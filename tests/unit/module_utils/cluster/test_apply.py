from types import SimpleNamespace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import apply
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.merging import merged

from tests.proxy_stand_in import failure, success

PATH = "/apis/apps/v1/namespaces/tools/daemonsets/agent"
SERVER_FIELDS = {"metadata": {"uid": "u", "resourceVersion": "1"}, "status": {"ready": 1}}


def daemonset(**container):
    template = {"spec": {"containers": [{"name": "main", "image": "a", **container}]}}
    metadata = {"name": "agent", "namespace": "tools"}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": {"template": template}}


def answering(send):
    return Client(SimpleNamespace(send=send))


def holding(*objects):
    items = {item["metadata"]["name"]: merged(item, SERVER_FIELDS) for item in objects}

    def send(request):
        name = request.address.partition("?")[0].rpartition("/")[2]
        return success(items[name]) if name in items else failure("NotFound")

    return answering(send)


def test_servers_defaults_and_omitted_empty_values_are_no_difference():
    assert apply.differences(holding(daemonset(imagePullPolicy="Always")), [daemonset(args=[])]) == []


def test_only_objects_that_are_missing_or_differ_are_changes():
    same, new = ({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in ("same", "new"))
    changes = apply.differences(holding(same, daemonset(image="b")), [same, new, daemonset()])
    assert [(change.title, change.live is None) for change in changes] == [
        ("Namespace new", True),
        ("DaemonSet tools/agent", False),
    ]
    assert len(apply.differences(holding(), [new])) == 1


def test_item_added_to_a_list_by_hand_is_a_difference():
    assert apply.differences(holding(daemonset(args=["a", "b"])), [daemonset(args=["a"])])


def test_field_dropped_from_a_definition_is_a_difference():
    cluster = holding(apply.stamped(daemonset(args=["a"])))
    assert apply.differences(cluster, [apply.stamped(daemonset())])
    assert not apply.differences(cluster, [apply.stamped(daemonset(args=["a"]))])


def test_write_that_the_server_found_to_change_nothing_is_not_reported():
    def reported(revision):
        live = merged(daemonset(), {"metadata": {"resourceVersion": revision}})
        return len(apply.apply(holding(daemonset()), [apply.Change(PATH, daemonset(), live)]))

    assert (reported("1"), reported("0")) == (0, 1)


def test_diff_shows_the_field_and_none_of_the_servers():
    (change,) = apply.differences(holding(daemonset(image="b")), [daemonset()])
    before, after = (set(change.diff()[side].splitlines()) for side in ("before", "after"))
    assert sorted(line.strip() for line in before ^ after) == ['"image": "a",', '"image": "b",']


def test_diff_hides_a_secrets_values():
    secret = {"kind": "Secret", "metadata": {"name": "s"}, "data": {"a": "hunter2"}, "stringData": {"b": "hunter3"}}
    assert "hunter" not in str(apply.Change(PATH, secret, {**secret, "data": {"a": "hunter1"}}).diff())


def test_pod_that_admission_refuses_is_reported_with_the_namespace_to_exempt():
    refusal = failure("Forbidden", "violates PodSecurity")
    client = answering(lambda request: (200, b"ok") if request.address == "/readyz" else refusal)
    with pytest.raises(Refusal, match=r"(?s)violates PodSecurity.*Exempt the namespace tools"):
        apply.try_pod(client, daemonset())


def test_apply_that_loses_a_race_is_sent_again_but_not_for_ever():
    conflict = failure(
        "Conflict", 'Operation cannot be fulfilled on daemonsets.apps "agent": the object has been modified'
    )
    answers = iter([conflict, success(merged(daemonset(), SERVER_FIELDS))])
    changes = [apply.Change(PATH, daemonset(), None)]
    assert apply.apply(answering(lambda request: next(answers)), changes) == changes
    with pytest.raises(Refusal, match="Another writer was quicker"):
        apply.apply(answering(lambda request: conflict), changes)


def test_one_list_serves_both_the_comparison_and_the_search_for_leftovers():
    classes, asked = "/apis/node.k8s.io/v1/runtimeclasses", []
    listed = [{"metadata": {"name": name}} for name in ("a", "b", "family-kept", "family-dropped", "other")]
    wanted = [{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", **item} for item in listed[:3]]

    def send(request):
        asked.append(request.address.partition("?")[0])
        return success({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClassList", "items": listed})

    ours = apply.read_ours(answering(send), [classes])
    assert (apply.differences(answering(send), wanted, ours), asked) == ([], [classes])
    found = apply.leftovers(ours, [{"collection": classes, "prefix": "family-"}], wanted)
    assert [change.path for change in found] == [f"{classes}/family-dropped"]
