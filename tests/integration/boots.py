"""Which boot each host of a lab is in."""

_WINDOWS = "from tests.lab.windows.system import registry; print(registry.boot_id())"


def boot_id(lab, host):
    command = ("python3", "-c", _WINDOWS) if host.startswith("win") else ("cat", "/proc/sys/kernel/random/boot_id")
    return lab.exec(host, *command).strip()


def boot_ids(lab):
    return {host: boot_id(lab, host) for host in lab.hosts()}


def restarted_since(lab, before):
    return {host for host, boot in boot_ids(lab).items() if boot != before[host]}
