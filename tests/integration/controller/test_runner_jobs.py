"""Jobs under ansible-runner that end before they would contact a host, and so need no lab."""

from tests.job_slices import imported, run_job, sliced

WINDOWS = {
    "hosts": {"win-1": {}},
    "vars": {"ansible_connection": "winrm", "ansible_user": "a", "ansible_password": "b"},
}
GROUPS = {
    "kube_control_plane": {"hosts": {"cp-1": {}}},
    "kube_node": {"hosts": {"linux-1": {}}},
    "kube_windows": WINDOWS,
}
CONTROL_PLANE_SLICE, LINUX_SLICE, WINDOWS_SLICE = sliced({"all": {"children": GROUPS}}, 3)


def test_slice_with_no_windows_host_has_nothing_to_join(tmp_path):
    job = run_job(tmp_path, imported("join_windows"), LINUX_SLICE).succeeded()
    assert job.play.says("This job has no host of kube_windows, and so nothing to do")
    assert not job.play.changed


def test_slice_with_no_way_to_the_cluster_is_told_of_the_kubeconfig(tmp_path):
    job = run_job(tmp_path, imported("join_windows"), WINDOWS_SLICE)
    assert job.status == "failed"
    assert job.play.says("a sliced job needs kube_kubeconfig")


def test_nothing_asks_at_the_runners_pseudo_terminal(tmp_path):
    confirm = {"mixedfleet.kubeadm.kube_confirm": {"question": "This is for good."}}
    plays = [{"hosts": "localhost", "gather_facts": False, "tasks": [confirm]}]
    job = run_job(tmp_path, plays, CONTROL_PLANE_SLICE, seconds=180)
    assert job.status == "failed"
    assert job.play.says("There is no terminal to ask on. To confirm, run with -e skip_confirmation=yes")
