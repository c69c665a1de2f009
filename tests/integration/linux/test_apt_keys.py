"""A host whose copy of the repository's key has expired. apt and gpg are real, and kept to a temporary folder."""

from __future__ import annotations

import email.utils
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.packages import apt
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Shell
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version

OLD, NEW = Version(1, 33, 4), Version(1, 34, 3)
LONG_AGO = "--faked-system-time=20220825T000000"
SOURCES = {
    "kubernetes.list": "deb [signed-by={keyring}] {url}/ /\n",
    "kubernetes.sources": "Types: deb\nURIs: {url}/\nSuites: /\nSigned-By: {keyring}\n",
}


def run(*command, stdin=None):
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def run_command(command, environ_update, cwd=None, **_options):
    done = subprocess.run(
        command, env=os.environ | environ_update, cwd=cwd, capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout, done.stderr


def publish(folder, version, gpg, signer, key):
    tree, package = folder / "tree", folder / "kubeadm.deb"
    for path in ("DEBIAN", "usr/bin"):
        (tree / path).mkdir(parents=True)
    (tree / "DEBIAN").chmod(0o755)
    control = f"Package: kubeadm\nVersion: {version}-1.1\nArchitecture: all\nMaintainer: test\nDescription: test\n"
    (tree / "DEBIAN/control").write_text(control)
    (tree / "usr/bin/kubeadm").write_text(f"{version}")
    run("dpkg-deb", "--build", tree, package)
    content = package.read_bytes()
    index = f"{control}Filename: kubeadm.deb\nSize: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n"
    (folder / "Packages").write_text(index)
    digest = hashlib.sha256(index.encode()).hexdigest()
    release = f"Date: {email.utils.formatdate(usegmt=True)}\nSHA256:\n {digest} {len(index)} Packages\n"
    (folder / "InRelease").write_bytes(run(*gpg, "--local-user", signer, "--clearsign", stdin=release.encode()))
    (folder / "Release.key").write_bytes(key)


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    """As upstream's, the older minor still offers the expired copy. On the site `other`, another key is offered."""
    root = tmp_path_factory.mktemp("upstream")
    # A short path, for the agent's socket.
    with tempfile.TemporaryDirectory() as home:
        gpg = ("gpg", "--homedir", home, "--batch", "--passphrase", "")
        try:
            run(*gpg, LONG_AGO, "--quick-generate-key", "packages", "rsa2048", "sign", "2y")
            (root / "expired.gpg").write_bytes(run(*gpg, "--export"))
            (root / "expired.asc").write_bytes(expired := run(*gpg, "--export", "--armor"))
            fingerprint = run(*gpg, "--list-keys", "--with-colons").partition(b"fpr:::::::::")[2][:40].decode()
            run(*gpg, "--quick-set-expire", fingerprint, "2y")
            extended = run(*gpg, "--export", "--armor")
            run(*gpg, "--quick-generate-key", "stranger", "ed25519", "sign", "never")
            for site, key in (("good", extended), ("other", run(*gpg, "--export", "--armor"))):
                publish(root / site / "v1.33/deb", OLD, gpg, "packages", expired)
                publish(root / site / "v1.34/deb", NEW, gpg, "packages", key)
        finally:
            run("gpgconf", "--homedir", home, "--kill", "gpg-agent")
    return root


@pytest.fixture
def host(upstream, tmp_path, monkeypatch):
    for folder in ("sources.list.d", "apt.conf.d", "preferences.d", "trusted.gpg.d"):
        (tmp_path / "etc/apt" / folder).mkdir(parents=True)
    for folder in ("var/lib/apt/lists/partial", "var/cache/apt/archives/partial"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "status").touch()
    (tmp_path / "apt.conf").write_text(f'Dir "{tmp_path}";\nDir::State::status "{tmp_path}/status";\n')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setattr(apt, "_ETC", tmp_path / "etc/apt")
    monkeypatch.setattr(paths, "RELEASES", tmp_path / "releases")

    def set_up(source, suffix, site="good"):
        keyring = tmp_path / f"etc/apt/kubernetes{suffix}"
        keyring.write_bytes((upstream / f"expired{suffix}").read_bytes())
        text = SOURCES[source].format(keyring=keyring, url=f"copy:{upstream}/{site}/v1.33/deb")
        (tmp_path / "etc/apt/sources.list.d" / source).write_text(text)
        return keyring

    return set_up


def packages():
    """A new one for each task, as on a host."""
    return apt.Apt(Shell(run_command), ["kubeadm"], NEW)


def host_can_update():
    return subprocess.run(["apt-get", "update", "--error-on=any"], capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize(("source", "suffix"), [("kubernetes.list", ".gpg"), ("kubernetes.sources", ".asc")])
def test_staging_uses_the_extended_key_and_the_switch_gives_it_to_the_host(host, source, suffix):
    keyring = host(source, suffix)
    expired = keyring.read_bytes()
    assert not host_can_update()

    packages().download(["kubeadm"], NEW, dry_run=True)
    assert not paths.RELEASES.exists()
    packages().download(["kubeadm"], NEW, dry_run=False)
    packages().keep(["kubeadm"], OLD, dry_run=False)

    assert [Path(paths.RELEASES, version.tag, "kubeadm").read_text() for version in (OLD, NEW)] == ["1.33.4", "1.34.3"]
    assert keyring.read_bytes() == expired

    packages().follow(NEW)

    assert host_can_update()


def test_a_key_that_the_host_never_trusted_is_not_taken_from_the_repository(host):
    keyring = host("kubernetes.list", ".gpg", site="other")

    with pytest.raises(Refusal, match=f"is not that same key.*{keyring}"):
        packages().download(["kubeadm"], NEW, dry_run=False)

    assert not paths.RELEASES.exists()


def test_a_kubeadm_is_borrowed_from_the_repository_and_nothing_is_staged(host, tmp_path):
    host("kubernetes.list", ".gpg")

    packages().lend("kubeadm", OLD, tmp_path / "lent")

    assert (tmp_path / "lent/kubeadm").read_text() == "1.33.4"
    assert not paths.RELEASES.exists()
