from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.plan_groups import new_groups, planned_for
from hypothesis import given
from hypothesis import strategies as st

JOBS, PARTS = ("cluster", "upgrade", "join"), ("live", "rollout", "linux")
PLANS = st.dictionaries(st.sampled_from(["a", "b"]), st.lists(st.sampled_from(PARTS), min_size=1))


@given(st.lists(st.tuples(st.sampled_from(JOBS), PLANS), max_size=12))
def test_a_play_gets_the_hosts_of_its_jobs_last_plan_and_of_no_other_in_the_command(runs):
    groups, last = {}, {job: {} for job in JOBS}
    for job, parts in runs:
        last[job] = parts
        for host, names in new_groups(groups, job, parts, "a").items():
            for name in names:
                groups.setdefault(name, set()).add(host)

    for job, parts in last.items():
        for part in PARTS:
            pattern = planned_for(groups, job, part)
            selected = set() if pattern == "!all" else groups[pattern]
            assert selected == {host for host in parts if part in parts[host]}


def test_parts_keep_the_order_in_which_the_play_names_them():
    groups = [name for names in new_groups([], "join", {"a": ["two"], "b": ["one"]}, "a").values() for name in names]
    assert planned_for(groups, "join", "one", "none", "two") == "kube_plan_join_1_one:kube_plan_join_1_two"
