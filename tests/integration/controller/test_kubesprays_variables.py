"""kubespray's variables, through Ansible's own templates and vaults. These runs contact no host."""

import textwrap
from pathlib import Path

from ansible.parsing.vault import VaultLib, VaultSecret

from tests.integration.local_runs import run_locally

PLAN = Path(__file__).parents[1] / "files/plan_bare_hosts.yml"


def vaulted(text, password="right"):
    sealed = VaultLib([("default", VaultSecret(password.encode()))]).encrypt(text).decode()
    return "!vault |\n" + textwrap.indent(sealed, " " * 4)


def plan(folder, *lines, playbook=PLAN, options=()):
    (folder / "group_vars").mkdir()
    (folder / "hosts.ini").write_text("[kube_control_plane]\ncp\n[kube_node]\nlinux\n[etcd]\ncp\n")
    (folder / "group_vars/all.yml").write_text("\n".join(lines))
    (folder / "password").write_text("right")
    return run_locally("-i", folder / "hosts.ini", "--vault-password-file", folder / "password", playbook, *options)


def test_no_template_or_vault_of_an_unused_variable_breaks_the_run(tmp_path):
    play = plan(
        tmp_path,
        "helm_enabled: '{{ nowhere_defined }}'",
        "kubernetes_audit: '{{ 1 / 0 }}'",
        "ndots: '{{ ndots }}'",
        "argocd_enabled: '{{ unclosed'",
        "metallb_enabled: '{{ 1 > 2 }}'",
        f"kube_encrypt_token: \"{{{{ lookup('password', '{tmp_path}/token') }}}}\"",
        f"etcd_data_dir: {vaulted('/data', 'other')}",
        f"tls_cipher_suites:\n- {vaulted('A', 'other')}",
        f"external_hcloud_cloud:\n  hcloud_api_token: {vaulted('hunter2')}",
        f"kube_oidc_auth: {vaulted('false')}",
    )
    play.succeeded()
    assert play.says(
        "are not applied: argocd_enabled, etcd_data_dir, external_hcloud_cloud, helm_enabled, kube_encrypt_token, "
        "kubernetes_audit, ndots, tls_cipher_suites. "
    )
    assert (play.says("hunter2"), (tmp_path / "token").exists()) == (False, False)


def test_safeguard_is_refused_also_from_a_template_or_vault(tmp_path):
    lines = ("kube_encrypt_secret_data: '{{ 2 > 1 }}'", "containerd_state_dir: /state", "tls_cipher_suites: [A, B]")
    play = plan(tmp_path, *lines, f"etcd_data_dir: {vaulted('/hunter2')}")
    said = ("cp: kubespray's kube_encrypt_secret_data", "cp, linux: kubespray's containerd_state_dir", "state: /state")
    assert [each for each in (*said, "value: A,B", "dataDir: YOUR_VALUE") if not play.says(each)] == []
    assert (bool(play.code), play.says("hunter2"), play.says("Plan:")) == (True, False, False)


def test_safeguard_among_the_variables_of_a_users_playbook_is_refused(tmp_path):
    variables = "{kubernetes_audit: '{{ 2 > 1 }}', helm_enabled: true, ndots: 2}"
    (tmp_path / "own.yml").write_text(f"- import_playbook: {PLAN}\n  vars: {variables}")
    play = plan(tmp_path, "kubernetes_audit: false", "ndots: 5", playbook=tmp_path / "own.yml")
    assert play.says("cp: kubespray's kubernetes_audit is not applied")
    assert play.says("are not applied: helm_enabled. ")


def test_template_in_a_users_playbook_is_judged_for_each_host(tmp_path):
    folder = "{{ '/state' if inventory_hostname == 'linux' else '/run/containerd' }}"
    (tmp_path / "own.yml").write_text(f'- import_playbook: {PLAN}\n  vars:\n    containerd_state_dir: "{folder}"')
    play = plan(tmp_path, playbook=tmp_path / "own.yml")
    assert play.says("linux: kubespray's containerd_state_dir")
    assert not play.says("cp, linux: kubespray's")


def test_report_names_a_safeguard_and_is_not_blocked_by_it(tmp_path):
    play = plan(tmp_path, "kube_encrypt_secret_data: true", options=("--tags=report", "--check")).succeeded()
    assert play.says("kubespray's kube_encrypt_secret_data is not applied")


def test_near_miss_on_linux_hosts_is_named_once(tmp_path):
    play = plan(tmp_path, "kubelet_max_pod: 50").succeeded()
    assert play.unfolded.count("cp, linux: kubelet_max_pod is not a variable of this collection.") == 1
