"""A node's runtime follows the inventory: set, changed by hand, never set and dropped."""

import random
import tomllib
from copy import deepcopy
from dataclasses import replace
from functools import cache

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Program, Unit
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import differences, jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import prepare, reset, runtime, switch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import read_site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Situation
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.own_settings.containerd_file import plain_values

from tests.unit.plugin_utils.linux.host import Host, node
from tests.unit.plugin_utils.linux.test_site import TEMPLAR
from tests.unit.plugin_utils.linux.test_situation import NODE, VALID, V, site

CONFIG, PROXY = str(paths.CONTAINERD_CONFIG), "/etc/containerd/proxy.env"
OLD_CRI, IMAGES = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images"
LOGIN = {"registry": "r.example", "username": "me", "password": "sesame-1"}
MIRROR = {"prefix": "docker.io", "mirrors": [{"host": "m.example"}]}
CHOICES = {
    "containerd_version": ["1.7.28", "2.3.3", "2.3.4", "2.2.5"],
    "runc_version": ["1.3.0", "1.4.2"],
    "cni_version": ["1.8.0", "1.9.1"],
    "crictl_version": ["1.33.0", "1.34.0"],
    "containerd_extra_config": [
        {"oom_score": -5},
        {"oom_score": 7, "debug": {"level": "warn"}},
        {"plugins": {OLD_CRI: {"max_concurrent_downloads": 9, "sandbox_image": "own.example/halt:1"}}},
    ],
    "containerd_registry_auth": [[LOGIN], [{**LOGIN, "password": "sesame-2"}], [{**LOGIN, "registry": "docker.io"}]],
    "containerd_registries_mirrors": [[MIRROR], [{**MIRROR, "prefix": "r.example:5000"}]],
    "https_proxy": ["http://me:sesame-3@proxy.example", "http://other.example"],
    "authorities": [{"00AA": "one"}, {"00AA": "one", "00BB": "another"}],
    "kube_image_repo": ["r.example/k8s"],
}
THEIRS = f"""# Ours, and hands off.
version = 2
oom_score = 1
[plugins."{OLD_CRI}".containerd.runtimes.runc.options]
  SystemdCgroup = true
"""


@pytest.fixture(autouse=True)
def _only_the_runtime(monkeypatch):
    monkeypatch.setattr(jobs, "credentials_of", lambda *_arguments: VALID)
    monkeypatch.setattr(differences, "SOURCES", [runtime.differences])


def where(variables):
    cluster = replace(site(NODE).cluster, image_repository=variables.get("kube_image_repo", ""))
    return replace(read_site(variables, TEMPLAR, cluster), authorities=variables.get("authorities", {}))


def built(variables, files=None):
    host = Host(files)
    host.carry_out(prepare.prepare(host.situation(where(variables))))
    host.files[str(paths.KUBELET_KUBECONFIG)], host.running = "own", "1.33.4"
    return host


def built_by_hand(config=THEIRS):
    host = node()
    programs = ("/usr/local/bin/containerd", "/usr/local/bin/containerd-shim")
    host.files |= {**dict.fromkeys(programs, "1.7.20"), "/usr/local/sbin/runc": "1.1.5", CONFIG: config}
    host.files |= {f"/opt/cni/bin/{name}": "1.1.1" for name in ("bridge", "host-local", "loopback", "portmap")}
    host._restart_containerd()
    return host


def seen(host, variables, **facts):
    wanted = where(variables)
    found = replace(host.facts(wanted), **facts)
    return Situation(found, wanted, jobs.look(found, wanted, "cluster", 0, with_files=True).host)


def plan(host, variables, **facts):
    return [(step.summary, step.cost) for step in seen(host, variables, **facts).host.steps]


def converge(host, variables, steps_left=None, rollout="first", **facts):
    """Returns whether it got to its end."""
    look = seen(host, variables, **facts)
    for job in (switch.stage, lambda situation: switch.switch(situation, rollout))[: 1 + look.host.needs_roll]:
        batch = job(replace(look, facts=replace(host.facts(look.site), **facts)))
        host.carry_out(batch, killed_after=steps_left)
        if steps_left is not None and (steps_left := steps_left - len(batch.steps)) < 0:
            return False
    return True


def in_use(host):
    assert host.containerd_start == host.read_by_containerd(), "containerd runs with other files"
    return {path: text for path, text in host.files.items() if "/mixedfleet/" not in path}


def values(host):
    return {".".join(name): value for name, value in plain_values(tomllib.loads(host.files[CONFIG])).items()}


@cache
def pair(seed):
    chance = random.Random(seed)
    return [{name: chance.choice(some) for name, some in CHOICES.items() if chance.random() < 0.5} for _ab in "AB"]


@pytest.mark.parametrize("seed", range(25))
def test_building_one_inventory_and_applying_another_gives_what_building_that_gives(seed):
    first, second = pair(seed)
    host = built(first)
    assert plan(host, first) == []

    converge(host, second, steps_left=random.Random(seed).randrange(30))
    converge(host, second, rollout="second")

    assert in_use(host) == in_use(built(second))
    assert plan(host, second) == []


@pytest.mark.parametrize("seed", range(12))
def test_a_node_that_others_built_gets_all_its_own_back_when_the_settings_are_dropped(seed):
    host = built_by_hand()
    for number, variables in enumerate(pair(seed)):
        converge(host, variables, steps_left=random.Random(seed).randrange(30), rollout=str(number))
        converge(host, variables, rollout=str(number))
        assert plan(host, variables) == []
    other = deepcopy(host)

    converge(host, {}, rollout="last")
    other.carry_out(reset.reset(other.situation(where({}))))

    assert (in_use(host), plan(host, {})) == (in_use(built_by_hand()), [])
    assert in_use(host).items() > other.files.items() >= {(CONFIG, THEIRS), ("/usr/local/bin/containerd", "1.7.20")}


EVERYTHING = {name: some[-1] for name, some in CHOICES.items() if "mirrors" not in name and "crictl" not in name}


@pytest.mark.parametrize("make", [lambda: built({"containerd_version": "1.7.28"}), built_by_hand])
def test_a_turn_killed_at_any_point_is_rolled_back_with_no_download(make):
    staged = make()
    staged.carry_out(switch.stage(seen(staged, EVERYTHING)))
    look = seen(staged, EVERYTHING)
    turn = switch.switch(look, "first")
    assert "programs.fetch" not in [step.do for step in turn.steps]
    for count in range(len(turn.steps) + 1):
        host = deepcopy(staged)
        host.carry_out(turn, killed_after=count)

        back = switch.roll_back(replace(look, facts=host.facts(look.site)), "first")
        host.carry_out(back)

        assert "programs.fetch" not in [step.do for step in back.steps]
        assert (in_use(host), replace(host.state, previous=None)) == (in_use(staged), staged.state)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"containerd_version": "2.3.5"}, [("containerd 2.3.4 -> 2.3.5", "restart")]),
        ({"containerd_version": "2.2.5"}, [("containerd 2.3.4 -> 2.2.5", "drain")]),
        ({"runc_version": "1.4.4"}, [("runc 1.4.3 -> 1.4.4", "restart")]),
        ({"runc_version": "1.3.0"}, [("runc 1.4.3 -> 1.3.0", "drain")]),
        ({"cni_version": "1.8.0"}, [("cni 1.9.1 -> 1.8.0", "restart")]),
        ({"crictl_version": "1.33.0"}, [("crictl none -> 1.33.0", "live")]),
        (
            {"containerd_registries_mirrors": [MIRROR]},
            [("write /etc/containerd/certs.d/docker.io/hosts.toml", "live")],
        ),
        (
            {"containerd_registry_auth": [{**LOGIN, "password": "sesame-2"}]},
            [("containerd's settings: cri.registry.configs.r.example.auth.password", "restart")],
        ),
        (
            {"containerd_extra_config": {"plugins": {IMAGES: {"snapshotter": "native"}}}},
            [("containerd's settings: cri.snapshotter", "drain")],
        ),
        (
            {"authorities": {"00AA": "one"}},
            [("write /usr/local/share/ca-certificates/mixedfleet-00AA.crt", "restart")],
        ),
    ],
)
def test_each_change_has_the_least_cost_that_it_can(change, expected):
    base = {"containerd_registry_auth": [LOGIN]}
    assert plan(built(base), base | change) == expected


def test_a_containerd_whose_unit_takes_the_pods_with_it_is_restarted_only_after_a_drain():
    units = {"containerd": Unit("loaded", "enabled", "active", "control-group")}
    assert {cost for _summary, cost in plan(built_by_hand(), {"https_proxy": "p.example"}, units=units)} == {"drain"}


def test_containers_are_stopped_only_for_an_older_containerd_which_cannot_take_them_over():
    def stops(old, new):
        turn = switch.switch(seen(built({"containerd_version": old}), {"containerd_version": new}), "first")
        return "system.stop_containers" in [step.do for step in turn.steps]

    assert (stops("1.7.28", "2.3.4"), stops("2.3.4", "2.3.3"), stops("2.3.4", "1.7.28")) == (False, False, True)


def test_a_change_by_hand_is_undone_only_where_the_inventory_sets_it():
    variables = {"containerd_extra_config": {"oom_score": 7}, "runc_version": "1.4.2", "https_proxy": "p.example"}
    host = built(variables)
    before = dict(host.files)
    host.files[CONFIG] = host.files[CONFIG].replace("oom_score = 7", 'oom_score = 8\ntemp = "/t"')
    host.files |= {"/usr/local/sbin/runc": "1.4.0", "/opt/cni/bin/bridge": "1.0.0", PROXY: ""}
    host.sysctls.clear()

    converge(host, variables)

    assert (values(host)["oom_score"], values(host)["temp"], set(host.sysctls.values())) == (7, "/t", {"1"})
    assert {path for path, text in in_use(host).items() if before[path] != text} == {CONFIG, "/opt/cni/bin/bridge"}
    converge(host, {}, rollout="second")
    assert (values(host).get("oom_score"), values(host)["temp"]) == (None, "/t")


def test_a_node_that_others_built_needs_nothing_for_settings_that_it_has():
    had = {"containerd_version": "1.7.20", "runc_version": "1.1.5", "containerd_extra_config": {"oom_score": 1}}
    assert plan(built_by_hand(), {}) == plan(built_by_hand(), had) == []


def test_settings_are_merged_into_a_file_of_somebody_elses():
    host = built_by_hand(THEIRS + f'[plugins."{OLD_CRI}".registry]\nconfig_path = "/certs"\n')
    before = values(host)

    converge(host, {"containerd_registries_mirrors": [MIRROR], "containerd_version": "2.3.4"})

    # Its transfer service would take the list for one folder.
    local_pulls = {"cri.max_concurrent_downloads": 4}
    assert values(host) == {**before, **local_pulls, "cri.registry.config_path": "/etc/containerd/certs.d:/certs"}
    assert plan(host, {"containerd_registries_mirrors": [MIRROR], "containerd_version": "2.3.4"}) == []


def as_first_released(variables):
    host = built(variables)
    host._note({"containerd_settings": None, "pins": {}})
    return host


def test_a_node_of_the_first_release_keeps_its_versions_and_gives_up_a_dropped_setting():
    variables = {"containerd_version": "1.7.28", "containerd_extra_config": {"oom_score": 7}}
    host = as_first_released(variables)

    assert plan(host, variables) == []
    assert plan(host, {}) == [("containerd's settings: oom_score", "restart")]
    assert plan(host, {}, containerd_config_is_newer=True) == []


def test_a_rollback_does_not_make_the_first_releases_file_look_edited():
    host = as_first_released({"containerd_extra_config": {"oom_score": 7}})
    converge(host, {})

    host.carry_out(switch.roll_back(seen(host, {}), "first"))

    assert plan(host, {}, containerd_config_is_newer=True) == [("containerd's settings: oom_score", "restart")]


def test_a_node_with_another_runtime_gets_the_private_ca_and_nothing_of_containerds():
    variables = {"authorities": {"00AA": "one"}, "containerd_version": "2.3.4", "https_proxy": "p.example"}
    turn = switch.switch(seen(node(), variables, runtime_endpoint="unix:///var/run/crio/crio.sock"), "first")

    assert [step.do for step in turn.steps if step.do != "files.note"] == ["files.place", "system.run"]


def test_what_the_first_release_wrote_otherwise_waits_for_a_drain():
    variables = {"containerd_registry_auth": [{**LOGIN, "registry": "docker.io"}]}
    variables |= {"https_proxy": "p.example", "no_proxy": "10.*"}
    host = as_first_released(variables)
    now = in_use(host)
    host.files[CONFIG] = host.files[CONFIG].replace("registry-1.docker.io", "docker.io")
    host.files[PROXY] = host.files[PROXY].replace("10.0.0.0/8", "10.*")
    assert host.files[CONFIG] != now[CONFIG] and host.files[PROXY] != now[PROXY]
    assert plan(host, variables) == []

    converge(host, {**variables, "runc_version": "1.3.0"})

    assert in_use(host) == {**now, "/usr/local/sbin/runc": "1.3.0"}


def test_a_new_release_of_kubernetes_brings_its_pause_image():
    host = built({})
    assert values(host)["cri.pinned_images.sandbox"] == "registry.k8s.io/pause:3.10"
    assert plan(host, {}, pause_tag="3.10.1") == [("containerd's settings: cri.pinned_images.sandbox", "restart")]


def test_selinux_is_made_permissive_and_given_back():
    enforcing, path = "SELINUX=enforcing\n", str(paths.SELINUX_CONFIG)
    host = built_by_hand()
    host.files[path] = enforcing
    converge(host, {"preinstall_selinux_state": "permissive"}, selinux_config=enforcing, selinux_switch="1")
    assert host.files[path] == "SELINUX=permissive\n"

    turn = switch.switch(seen(host, {}, selinux_config=host.files[path], selinux_switch="0"), "first")
    host.carry_out(turn)

    assert host.files[path] == enforcing
    assert [step.arguments["command"] for step in turn.steps if step.do == "system.run"] == [["setenforce", "1"]]


def test_selinux_that_the_first_release_made_permissive_by_default_stays_so_until_enforcing_is_set():
    host, facts = as_first_released({}), {"selinux_config": "SELINUX=permissive\n", "selinux_switch": "0"}
    host._note_entry("placed", str(paths.SELINUX_CONFIG), "SELINUX=enforcing\n")

    assert plan(host, {}, **facts) == []
    assert plan(host, {"preinstall_selinux_state": "enforcing"}, **facts) == [
        ("put back its own /etc/selinux/config", "restart")
    ]


@pytest.mark.parametrize("make", [built, as_first_released])
def test_what_no_variable_governs_is_no_reason_for_a_restart(make):
    host = make({"containerd_version": "1.7.28"})
    host._note({"pins": {}})
    host.files["/usr/local/bin/containerd"] = "2.3.4"
    assert plan(host, {}) == []

    host.files[CONFIG] = host.files[CONFIG].replace("registry.k8s.io/pause", "own.example/pause")
    for path in ("/etc/systemd/system/kubelet.service", "/etc/sysctl.d/99-zz-mixedfleet.conf"):
        host.files[path] += "more = 1\n"
    assert plan(host, {}, containerd_config_is_newer=True) == []

    del host.files["/etc/systemd/system/containerd.service"]
    assert plan(host, {}) == [("write /etc/systemd/system/containerd.service", "restart")]


@pytest.mark.parametrize("meanwhile", [LOGIN, {**LOGIN, "password": "sesame-2"}])
def test_a_dropped_login_leaves_a_file_of_the_first_release_that_was_edited(meanwhile):
    host = as_first_released({"containerd_registry_auth": [LOGIN]})
    host.files[CONFIG] = f'temp = "/t"\n{host.files[CONFIG]}'
    converge(host, {"containerd_registry_auth": [meanwhile]}, containerd_config_is_newer=True)

    converge(host, {}, rollout="second", containerd_config_is_newer=True)

    assert ("sesame" in host.files[CONFIG], values(host)["temp"]) == (False, "/t")


def test_a_login_does_not_lose_to_another_kind_that_the_file_had():
    theirs = THEIRS + f'[plugins."{OLD_CRI}".registry.configs."r.example".auth]\nusername = "old"\npassword = "old"\n'
    host, variables = built_by_hand(theirs), {"containerd_registry_auth": [{"registry": "r.example", "auth": "YTpi"}]}

    converge(host, variables)
    assert ("old" in host.files[CONFIG], plan(host, variables)) == (False, [])

    converge(host, {}, rollout="second")
    assert host.files[CONFIG] == theirs


def test_a_proxy_of_the_units_own_stays_if_it_is_the_same_and_loses_no_exception_unasked():
    theirs = {"containerd_proxy": {"HTTPS_PROXY": "http://p.example/", "NO_PROXY": "localhost,harbor.corp"}}
    assert plan(built_by_hand(), {"https_proxy": "p.example"}, **theirs) == []
    with pytest.raises(Refusal, match=r"(?s)no_proxy:.*harbor\.corp"):
        plan(built_by_hand(), {"https_proxy": "q.example"}, **theirs)
    assert len(plan(built_by_hand(), {"https_proxy": "q.example", "no_proxy": "harbor.corp"}, **theirs)) == 2


def test_a_drop_in_that_overrides_a_setting_is_named():
    variables = {"containerd_extra_config": {"oom_score": 7, "temp": "/t"}}
    host, wanted = built(variables), where(variables)
    host.files["/etc/containerd/conf.d/99.toml"] = 'oom_score = 1\ntemp = "/t"'
    (warning,) = jobs.look(host.facts(wanted), wanted, "cluster", 0).warnings
    assert "99.toml overrides the inventory's oom_score," in warning


PACKAGED = {"containerd": Program("/usr/bin/containerd", V("1.7.20"), "apt", "containerd.io")}
OWN_MIRROR = THEIRS + f'[plugins."{OLD_CRI}".registry.mirrors."quay.io"]\nendpoint = ["https://m.example"]\n'
IN_NEW_LAYOUT = {"containerd_extra_config": {"plugins": {IMAGES: {"max_concurrent_downloads": 9}}}}


@pytest.mark.parametrize(
    ("config", "variables", "facts", "said"),
    [
        (THEIRS, {"containerd_version": "2.3.4"}, {"runtime": PACKAGED}, "belongs to the package containerd.io"),
        (THEIRS, {"containerd_version": "1.6.8"}, {}, "too old"),
        (THEIRS, {"containerd_extra_config": {"root": "/data"}}, {}, "from /var/lib/containerd to /data"),
        (THEIRS, IN_NEW_LAYOUT, {}, "which containerd 1.7.20 cannot read"),
        (THEIRS, {**IN_NEW_LAYOUT, "containerd_version": "2.3.4"}, {}, "containerd.oom_score, in"),
        (OWN_MIRROR, {"containerd_registries_mirrors": [MIRROR]}, {}, "registry.mirrors.quay.io beside a folder"),
        ("password = sesame", {"containerd_registry_auth": [LOGIN]}, {}, "not TOML"),
        (THEIRS, {"authorities": {"00AA": "one"}}, {"distributions": ["sles"]}, "kube_ca_certificates"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(config, variables, facts, said):
    with pytest.raises(Refusal, match=said) as refused:
        seen(built_by_hand(config), variables, **facts)
    assert "sesame" not in str(refused.value)


def test_plugins_that_do_not_tell_their_version_are_taken_for_the_default_and_said_to_be():
    wanted = where({"cni_version": "1.9.1"})
    facts = replace(built_by_hand().facts(wanted), runtime={"cni": Program("/opt/cni/bin/bridge", None)})
    look = jobs.look(facts, wanted, "cluster", 0, with_files=True)
    assert (look.host.steps, "does not tell its version" in str(look.warnings)) == ([], True)


def test_neither_an_old_nor_a_new_password_is_in_what_the_look_returns():
    host = built({"containerd_registry_auth": [LOGIN], "https_proxy": CHOICES["https_proxy"][0]})
    found = str(dump(seen(host, {"containerd_registry_auth": [{**LOGIN, "password": "sesame-2"}]}).host))
    assert ("[removed]" in found, "sesame" in found) == (True, False)


def test_a_turn_that_was_planned_with_no_drain_does_nothing_that_needs_one():
    host, variables = built({}), {"runc_version": "1.4.4"}
    look = seen(host, variables)
    host.files["/usr/local/sbin/runc"] = "1.1.0"
    with pytest.raises(Refusal, match="now needs a drain"):
        switch.switch(replace(look, facts=host.facts(look.site)), "first")
