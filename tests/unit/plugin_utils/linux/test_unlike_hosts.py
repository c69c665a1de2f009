"""Hosts that are hardened, pared down, or unlike the one that the cluster was made on."""

from __future__ import annotations

import json
import os
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths, system
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Files, Kernel
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Shell
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import preflight as refusals
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import prepare, reset
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs import patches
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Situation, assess

from tests.unit.plugin_utils.linux.test_situation import BARE, NOBODY, NODE, VALID, V, member, problems, site

RELEASE = os.uname().release
EXTRA = f"kernel-modules-extra-{RELEASE}"
USUAL, RESOLVED = "/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"


def situation_of(facts, where, job="join", **files):
    facts = replace(facts, files=Files(**files))
    return Situation(facts, where, assess(facts, VALID, where, job))


def test_an_enforcing_host_joins_only_once_the_operator_has_chosen():
    enforcing = replace(BARE, selinux_enforces=True)

    assert "preinstall_selinux_state: enforcing" in problems(enforcing, NOBODY, site(), "join")
    for choice in ("enforcing", "permissive"):
        assert not problems(enforcing, NOBODY, site(preinstall_selinux_state=choice), "join")


@pytest.mark.parametrize("job", ["join", "upgrade", "reset"])
def test_an_enforcing_host_that_is_a_node_already_needs_no_choice(job):
    assert not problems(member(selinux_enforces=True), VALID, site(NODE, target="1.33.5"), job)


@pytest.mark.parametrize(
    ("choice", "is_weakened"),
    [
        ({}, False),
        ({"preinstall_selinux_state": "enforcing"}, False),
        ({"preinstall_selinux_state": "permissive"}, True),
    ],
)
def test_selinux_is_weakened_only_on_request(choice, is_weakened):
    facts = replace(BARE, selinux_switch="1", selinux_config="SELINUX=enforcing\nSELINUXTYPE=targeted\n")

    lines = prepare.prepare(situation_of(facts, site(**choice))).lines

    expected = [f"write {paths.SELINUX_CONFIG}", "make SELinux permissive"] * is_weakened
    assert [line for line in lines if "selinux" in line.lower()] == expected


@pytest.mark.parametrize(
    ("switch", "line", "expected"),
    [
        ("0", "SELINUX=enforcing", True),
        ("0", 'SELINUX="Enforcing"', True),
        ("0", "# SELINUX=enforcing", False),
        (None, "SELINUX=enforcing", False),
    ],
)
def test_a_host_that_will_enforce_after_its_next_boot_counts(switch, line, expected):
    assert system.selinux_enforces(switch, line) == expected


def test_a_reset_makes_selinux_enforce_again():
    state = State(placed={str(paths.SELINUX_CONFIG): "SELINUX=enforcing\n"})

    plan = reset.reset(situation_of(replace(BARE, selinux_switch="0", building="joining"), site(), state=state))

    done = [step.arguments.get("text") or step.arguments.get("command") for step in plan.steps]
    assert done.index("SELINUX=enforcing\n") < done.index(["setenforce", "1"])


def kernel_of(monkeypatch, tmp_path, answers):
    """`answers` are modprobe's for each module, and dnf's."""

    def run_command(command, **_options):
        return answers.get(command[-1], (0, "", ""))

    for name in ("modprobe", "dnf"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return system.read_kernel(Shell(run_command))


NOT_FOUND = (1, "", f"modprobe: FATAL: Module br_netfilter not found in directory /lib/modules/{RELEASE}")


def test_rhel_10_gets_the_extra_modules_of_the_kernel_that_runs(monkeypatch, tmp_path):
    found = kernel_of(monkeypatch, tmp_path, {"br_netfilter": NOT_FOUND, EXTRA: (0, f"{EXTRA}\n", "")})
    facts = replace(BARE, distributions=["rocky", "rhel"], kernel=found)

    assert EXTRA in assess(facts, NOBODY, site(), "join").missing_packages
    assert not problems(facts, NOBODY, site(), "join")


@pytest.mark.parametrize(("system", "remedy"), [("rhel", f"no repository offers {EXTRA}"), ("debian", "Install")])
def test_a_module_that_cannot_be_had_is_refused_before_the_host_changes(monkeypatch, tmp_path, system, remedy):
    facts = replace(BARE, distributions=[system], kernel=kernel_of(monkeypatch, tmp_path, {"br_netfilter": NOT_FOUND}))

    refusal = problems(facts, NOBODY, site(), "join")

    assert f"{RELEASE} lacks the module br_netfilter" in refusal
    assert remedy in refusal


def test_a_module_that_hardening_bars_is_refused(monkeypatch, tmp_path):
    answers = {"overlay": (0, "install /bin/false \n", ""), "br_netfilter": (0, "insmod /lib/br_netfilter.ko \n", "")}
    found = kernel_of(monkeypatch, tmp_path, answers)

    assert found == Kernel(RELEASE, barred=["overlay"])
    assert "`install overlay`" in problems(replace(BARE, kernel=found), NOBODY, site(), "join")


def site_naming(path):
    where = site(NODE, target="1.33.5")
    return replace(where, cluster=replace(where.cluster, kubelet_configuration={"resolvConf": path} if path else {}))


def patched(where, facts, job="join", texts=None):
    situation = situation_of(facts, where, job, texts=texts or {})
    return situation.with_texts(patches.ours(situation)).texts


@pytest.mark.parametrize(
    ("named", "usable", "expected"),
    [
        (RESOLVED, [USUAL], [{"resolvConf": USUAL}]),
        (USUAL, [RESOLVED], [{"resolvConf": RESOLVED}]),
        (RESOLVED, [RESOLVED], []),
        (USUAL, [RESOLVED, USUAL], []),
        (None, [RESOLVED], []),
        ("/etc/own.conf", [USUAL], []),
    ],
)
@pytest.mark.parametrize(("facts", "job"), [(BARE, "join"), (member(), "upgrade")])
def test_a_kubelet_gets_the_resolver_file_that_works_on_its_host(named, usable, expected, facts, job):
    texts = patched(site_naming(named), replace(facts, resolvers=usable), job)

    assert list(map(json.loads, texts.values())) == expected


def test_our_resolver_gives_way_to_the_operators_and_goes_once_it_is_not_needed():
    without_resolved = replace(BARE, resolvers=[USUAL])
    own = {"/etc/kubernetes/patches/kubeletconfiguration+merge.json": '{"resolvConf": "/etc/own.conf"}'}
    ours = patched(site_naming(RESOLVED), without_resolved)

    assert ours
    assert patched(site_naming(None), without_resolved, texts=ours) == {}
    assert patched(site_naming(RESOLVED), without_resolved, texts=ours | own) == own


@pytest.mark.parametrize(
    ("has_resolved", "server", "expected"),
    [(False, "192.0.2.53", ["usual"]), (True, "127.0.0.53", ["resolved"]), (True, "192.0.2.53", ["resolved", "usual"])],
)
def test_a_file_that_names_the_local_stub_is_of_no_use_to_pods(tmp_path, monkeypatch, has_resolved, server, expected):
    monkeypatch.setattr(paths, "USUAL_RESOLVER", str(tmp_path / "usual"))
    monkeypatch.setattr(paths, "RESOLVED_RESOLVER", str(tmp_path / "resolved"))
    for name in ["usual", *["resolved"] * has_resolved]:
        (tmp_path / name).write_text(f"nameserver {server}\n")

    assert system.usable_resolvers() == [str(tmp_path / name) for name in expected]


def test_a_resolver_file_of_the_operators_that_the_host_lacks_is_refused():
    def refusal(facts=BARE, **files):
        return "".join(patches.resolver_problems(situation_of(facts, site_naming("/etc/own.conf"), **files)))

    assert "resolvConf is /etc/own.conf, which this host lacks" in refusal()
    assert not refusal(replace(BARE, kubelet_flags={"/etc/default/kubelet": ["--resolv-conf"]}))
    assert not refusal(present=["/etc/own.conf"])


def on_containerd(version, running, target):
    return site(replace(NODE, kubelet=running, runtime=f"containerd://{version}"), version=target, target=target)


@pytest.mark.parametrize("version", ["1.7.28", "1.6.20~ds1"])
def test_an_upgrade_to_a_kubelet_that_needs_containerd_2_is_refused_before_the_drain(version):
    refusal = problems(member("1.37.2"), VALID, on_containerd(version, "v1.37.2", "1.38.0"), "upgrade")

    assert "is too old for kubelet 1.38.0" in refusal
    assert "containerd 2.3" in refusal
    assert not problems(member("1.37.2"), VALID, on_containerd("2.0.5", "v1.37.2", "1.38.0"), "upgrade")


def test_a_containerd_that_still_runs_the_kubelet_gets_only_advice_and_it_names_a_maintained_line():
    facts, where = member("1.35.2"), on_containerd("1.7.28", "v1.35.2", "1.36.0")
    case = refusals.Case(facts, VALID, where, assess(facts, VALID, where, "upgrade"))

    assert not refusals.problems(case, "upgrade")
    assert "containerd 2.3" in " ".join(refusals.warnings(case, "upgrade"))


def test_a_host_does_not_join_with_a_containerd_on_which_its_kubelet_cannot_start():
    assert "too old for kubelet" in problems(
        replace(BARE, foreign_containerd=V("1.7.28")), NOBODY, site(version="1.38.0"), "join"
    )
    assert "containerd_version" in problems(
        BARE, NOBODY, site(version="1.38.0", containerd_version=V("1.7.28")), "join"
    )
    assert not problems(BARE, NOBODY, site(version="1.38.0"), "join")
