"""collect-logs.yml with no lab. The host's port is a socket of this test's."""

import socket
import tarfile

from tests.integration.local_runs import run_locally


def test_archive_says_why_ssh_failed(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        inventory = tmp_path / "hosts.ini"
        inventory.write_text(f"[kube_node]\nlinux-1 ansible_host=127.0.0.1 ansible_port={closed.getsockname()[1]}\n")
        run_locally("-i", inventory, "collect-logs.yml", "-e", f"kube_report_dir={tmp_path}").succeeded()
    with tarfile.open(next(tmp_path.glob("logs-*.tar.gz"))) as archive:
        readme = archive.extractfile(next(name for name in archive.getnames() if name.endswith("/README.txt")))
        assert "Connection refused" in readme.read().decode()
