"""The stand-in for Windows refuses what Windows refuses. Everything here goes through real WinRM."""

from __future__ import annotations

import json
import sys
import time

import pytest
import yaml

from tests.lab.api import eventually
from tests.lab.shell import LabError

LAB = ("--bare", "--linux", "0", "--windows", "1")
HOST = "win-1"
SERVICE_KEY = r"HKLM:\SYSTEM\CurrentControlSet\Services\demo"

# Runs on the lab's network. Like a killed Ansible, it can leave without deleting its shell.
CLIENT = """
import base64, json, sys, winrm
request = json.load(sys.stdin)
protocol = winrm.Protocol(**request["connection"], server_cert_validation="ignore")
shell = protocol.open_shell()
script = base64.b64encode(request["script"].encode("utf-16-le")).decode()
command = protocol.run_command(shell, "powershell -NoProfile -EncodedCommand " + script)
if request["wait"]:
    sys.stdout.buffer.write(protocol.get_command_output(shell, command)[0])
    protocol.close_shell(shell)
"""
# A service that writes down how it was started.
DEMO = """#!/usr/bin/python3
import json, os, signal, sys
from tests.lab.windows.system import processes, services_client
processes.register(sys.argv[0])
if "--quit" in sys.argv:
    sys.exit()
with open("/c/demo/started.json", "w") as note:
    json.dump([sys.argv[1:], os.getcwd(), os.environ.get("GREETING")], note)
if "--service" in sys.argv:
    services_client.report_running()
signal.pause()
"""


class Windows:
    def __init__(self, lab):
        self.lab = lab
        variables = yaml.safe_load(lab.inventory.read_text())["all"]["children"]["kube_windows"]["vars"]
        self.account = {"username": variables["ansible_user"], "password": variables["ansible_password"]}

    def connect(self, script, *, scheme="http", wait=True, **options):
        endpoint = f"{scheme}://{self.lab.address(HOST)}:{5985 if scheme == 'http' else 5986}/wsman"
        connection = {"endpoint": endpoint, "transport": "ntlm", **self.account, **options}
        request = json.dumps({"connection": connection, "script": script, "wait": wait})
        return self.lab.run(sys.executable, "-c", CLIENT, stdin=request)

    def run(self, *steps):
        """Give each step's output, or its error's message."""
        guarded = "\n".join(f'try {{ (. {{ {step} }}) -join " " }} catch {{ "error: $_" }}' for step in steps)
        return json.loads(self.connect(f"$ErrorActionPreference = 'Stop'; ConvertTo-Json @({guarded})"))

    def reboot(self):
        task = ("--module-name", "ansible.windows.win_reboot", "--args", "test_command=whoami")
        self.lab.run("ansible", "--inventory", self.lab.inventory, HOST, *task)

    def inspect(self):
        return json.loads(self.lab.exec(HOST, "python3", "-m", "tests.lab.windows.system.inspect"))

    def calls(self):
        return [json.loads(line) for line in self.lab.exec(HOST, "cat", "/var/lib/windows/calls.jsonl").splitlines()]


@pytest.fixture
def windows(lab):
    """A fresh host, with the demo program on it."""
    lab.reimage(HOST)
    lab.exec(HOST, "install", "-D", "/dev/stdin", "/c/demo/demo.exe", stdin=DEMO)
    return Windows(lab)


def new_service(name="demo", arguments="--service", options=""):
    return rf"$null = New-Service -Name {name} -BinaryPathName 'C:\demo\demo.exe {arguments}' {options}"


def until(condition):
    return f"foreach ($try in 1..100) {{ if ({condition}) {{ 'reached'; break }}; Start-Sleep -Milliseconds 100 }}"


def test_winrm_needs_the_password_and_encryption(windows):
    assert windows.connect("'hello'", scheme="https", transport="basic").strip() == "hello"
    assert windows.connect("'hello'", scheme="https").strip() == "hello"
    for options in ({"password": "wrong"}, {"transport": "basic"}, {"message_encryption": "never"}):
        with pytest.raises(LabError, match="credentials were rejected"):
            windows.connect("'hello'", **options)


def test_unknown_cmdlets_parameters_switches_and_linux_programs_are_errors(windows):
    *errors, switch, sc_syntax, sc_missing = windows.run(
        "Remove-Service demo",
        "Stop-Computer -WhatIf",
        "Get-HnsNetwork",
        "Set-Service WinRM -BinaryPathName x",
        "Get-CimInstance Win32_Nothing",
        r"(Get-Acl -LiteralPath C:\demo).SetSecurityDescriptorSddlForm('D:P(A;;FA;;SY)')",
        "New-NetFirewallRule -DisplayName x -Enabled $true",
        "Get-NetFirewallRule -Name nothing",
        "uname",
        "& /usr/bin/uname",
        r"powershell.exe -WorkingDirectory C:\ -Command 1; $LASTEXITCODE",
        "$null = sc.exe config WinRM start=auto; $LASTEXITCODE",
        "$null = sc.exe query nothing; $LASTEXITCODE",
    )
    assert [error for error in errors if not error.startswith("error: ")] == []
    assert (switch, sc_syntax, sc_missing) == ("1", "1639", "1060")


def test_service_starts_from_its_registry_key_and_outlives_the_shell(windows):
    windows.run(
        new_service(arguments=r'--service "a b" c\"d %SystemRoot%'),
        f"Set-ItemProperty -LiteralPath {SERVICE_KEY} -Name Environment -Type MultiString -Value 'GREETING=hello'",
        "Start-Service demo",
    )
    started, process = windows.run(r"Get-Content C:\DEMO\started.json", "(Get-Process demo).Path")
    assert json.loads(started) == [["--service", "a b", 'c"d', r"C:\Windows"], "/c/Windows/System32", "hello"]
    assert process == r"C:\demo\demo.exe"


def test_service_manager_refuses_what_the_real_one_refuses(windows):
    def code(name):
        return f"try {{ Start-Service {name} }} catch {{ $_.Exception.InnerException.NativeErrorCode }}"

    windows.run(
        new_service(),
        new_service("dependent", options="-DependsOn demo"),
        new_service("silent", "--quit"),
        new_service("disabled", options="-StartupType Disabled"),
    )
    silent, disabled, dependency, refusal, forced = windows.run(
        code("silent"),
        code("disabled"),
        "Start-Service dependent; (Get-Service demo).Status",
        "Stop-Service demo",
        "Stop-Service demo -Force; (Get-Service demo, dependent).Status",
    )
    assert (silent, disabled, dependency, forced) == ("1053", "1058", "Running", "Stopped Stopped")
    assert "because it has dependent services" in refusal


def test_crashed_service_restarts_only_with_recovery_actions(windows):
    crash = "$old = Get-Process demo; $old | Stop-Process -Force; $old | Wait-Process"
    service = "(Get-CimInstance Win32_Service -Filter \"Name='demo'\")"
    assert windows.run(
        f"{new_service()}; Start-Service demo; {crash}; Start-Sleep 1; {service}.ExitCode",
        "sc.exe failure demo reset= 60 actions= restart/100",
        f"Start-Service demo; {crash}; " + until(f"{service}.ProcessId -notin 0, $old.Id"),
    ) == ["1067", "[SC] ChangeServiceConfig2 SUCCESS", "reached"]


def test_running_program_cannot_be_overwritten_or_deleted(windows):
    _started, *attempts, removed = windows.run(
        f"{new_service()}; Start-Service demo",
        r"[IO.File]::WriteAllBytes('C:\demo\demo.exe', [byte[]]1)",
        r"Copy-Item C:\demo\started.json C:\demo\demo.exe -Force",
        r"[IO.File]::Delete('C:\demo\demo.exe')",
        r"[IO.Directory]::Move('C:\demo', 'C:\moved')",
        r"Remove-Item C:\demo -Recurse -Force",
        r"Stop-Service demo; Remove-Item C:\demo -Recurse -Force; Test-Path C:\demo",
    )
    assert [attempt for attempt in attempts if not attempt.startswith("error: ")] == []
    assert removed == "False"


def test_process_survives_a_lost_connection_but_not_its_shell(windows):
    windows.run(
        r"$null = [Diagnostics.Process]::Start([Diagnostics.ProcessStartInfo]@{ FileName = 'C:\demo\demo.exe';"
        " RedirectStandardOutput = $true; RedirectStandardError = $true })"
    )
    assert windows.run("Start-Sleep 1; @(Get-Process demo*).Count") == ["0"]
    windows.connect(r"& C:\demo\demo.exe", wait=False)
    assert windows.run(until("Get-Process demo*")) == ["reached"]


def test_containers_feature_needs_a_reboot_which_ends_every_process(windows):
    assert windows.run(
        f"{new_service()}; {new_service('manual', options='-StartupType Manual')}; Start-Service manual",
        "(Install-WindowsFeature Containers -WarningAction Ignore).RestartNeeded",
        "(Get-WindowsFeature Containers).InstallState; @(Get-Service hns*).Count",
    ) == ["", "Yes", "InstallPending 0"]
    windows.reboot()
    assert windows.run(
        "(Get-WindowsFeature Containers).InstallState; (Get-Service hns, vmcompute).StartType",
        "(Get-Service demo, manual).Status; @(Get-Process demo).Count",
    ) == ["Installed Manual Manual", "Running Stopped 1"]
    first, *reboot, last = (call["reboot"] for call in windows.calls())
    assert (first, set(reboot), last) == (False, {True}, False)


def test_feature_can_need_a_second_reboot(windows):
    windows.lab.fault(HOST, "reboot-twice")
    windows.run("$null = Install-WindowsFeature Containers -WarningAction Ignore")
    windows.reboot()
    pending = r"HKLM:\SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending"
    assert windows.run(f"(Get-WindowsFeature Containers).InstallState; Test-Path '{pending}'") == [
        "InstallPending True"
    ]


def test_removing_the_last_network_drops_the_connection_but_the_script_goes_on(windows):
    windows.lab.fault(HOST, "no-reboot-needed")
    windows.run("$null = Install-WindowsFeature Containers")
    network = {"Name": "External", "Type": "L2Bridge"}
    create = f"from tests.lab.windows.system import hns; hns.create('networks', {network})"
    windows.lab.exec(HOST, "python3", "-c", create)
    eventually(lambda: windows.run("(Get-HnsNetwork).Name") == ["External"])
    with pytest.raises(LabError, match="Connection"):
        windows.connect(r"Get-HnsNetwork | Remove-HnsNetwork; Start-Sleep 1; New-Item C:\demo\done")
    eventually(lambda: windows.run(r"Test-Path C:\demo\done; @(Get-HnsNetwork).Count") == ["True 0"])


def test_tar_unpacks_but_not_over_a_running_program(windows):
    windows.lab.exec(HOST, "tar", "-czf", "/c/demo.tgz", "-C", "/c", "demo")
    unpack = r"tar.exe -xzf C:\demo.tgz --strip-components 1 -C {}; $LASTEXITCODE"
    assert windows.run(
        f"{new_service()}; Start-Service demo",
        unpack.format(r"C:\demo"),
        unpack.format(r"C:\missing"),
        unpack.format(r"C:\ProgramData") + r"; Test-Path C:\ProgramData\demo.exe",
    ) == ["", "1", "1", "0 True"]


def test_access_rules_are_inherited_and_vanish_with_their_folder(windows):
    protect = (
        r"$acl = Get-Acl -LiteralPath C:\demo; $acl.SetSecurityDescriptorSddlForm('D:P(A;OICI;FA;;;S-1-5-18)');"
        r" Set-Acl -LiteralPath C:\demo -AclObject $acl"
    )
    inherited, recreated = windows.run(
        rf"{protect}; (Get-Acl -LiteralPath C:\demo\demo.exe).Sddl",
        r"Remove-Item C:\demo -Recurse; $null = New-Item C:\demo -Type Directory; (Get-Acl -LiteralPath C:\demo).Sddl",
    )
    assert inherited == "O:BAG:SYD:AI(A;ID;FA;;;SY)"
    assert "(A;OICIID;0x1200a9;;;BU)" in recreated


def test_private_authority_is_trusted_only_while_it_is_in_the_root_store(windows):
    windows.lab.exec(HOST, "openssl", "x509", "-in", "/var/lib/windows/winrm.pem", "-out", "/c/own.crt")
    fetch = (
        "$stream = [Net.Security.SslStream]::new([Net.Sockets.TcpClient]::new('127.0.0.1', 5986).GetStream());"
        f" $stream.AuthenticateAsClient('{HOST}'); 'trusted'"
    )
    roots = r"HKLM:\SOFTWARE\Microsoft\SystemCertificates\ROOT\Certificates"
    thumbprint = r"[Security.Cryptography.X509Certificates.X509Certificate2]::new('C:\own.crt').Thumbprint"
    assert windows.run(
        r"$null = certutil.exe -f -addstore Root C:\demo\demo.exe; '{0:x}' -f $LASTEXITCODE",
        rf'$null = certutil.exe -f -addstore Root C:\own.crt; Test-Path "{roots}\$({thumbprint})"',
        fetch,
        f"$null = certutil.exe -delstore Root ({thumbprint}); $LASTEXITCODE",
    ) == ["8007000d", "True", "trusted", "0"]
    assert "UntrustedRoot" in windows.run(fetch)[0]


def test_routing_needs_its_features_and_its_cmdlet(windows):
    windows.lab.fault(HOST, "no-reboot-needed")
    configure, start = "Install-RemoteAccess -VpnType RoutingOnly", "Start-Service RemoteAccess"
    features = "$null = Install-WindowsFeature RemoteAccess, Routing, RSAT-RemoteAccess-PowerShell"
    assert [step[:6] for step in windows.run(configure, features, start)] == ["error:", "", "error:"]
    assert windows.run(f"{configure}; {start}; (Get-Service RemoteAccess).Status") == ["Running"]


def test_client_edition_has_no_server_cmdlets(windows):
    has_cmdlet = "[bool](Get-Command Get-WindowsFeature -ErrorAction Ignore)"
    assert windows.run(has_cmdlet) == ["True"]
    windows.lab.fault(HOST, "client-edition")
    assert windows.run(has_cmdlet, "(Get-CimInstance Win32_OperatingSystem).ProductType") == ["False", "1"]


def test_faults_show_and_leave_no_trace(windows):
    before = windows.inspect()
    for fault in ("clock-behind", "low-disk", "not-admin", "old-build", "docker"):
        windows.lab.fault(HOST, fault)
    clock, disk, level, write, build, docker = windows.run(
        "[DateTimeOffset]::UtcNow.ToUnixTimeSeconds()",
        "(Get-CimInstance Win32_LogicalDisk -Filter DriveType=3).FreeSpace / 1GB",
        "(whoami.exe /groups /fo csv | ConvertFrom-Csv)[-1].SID",
        new_service(),
        r"(Get-ItemProperty 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion').CurrentBuild",
        "(Get-Service docker).Status",
    )
    assert time.time() - int(clock) == pytest.approx(7200, abs=60)
    assert (disk, level, write, build, docker) == ("1", "S-1-16-8192", "error: Access is denied.", "14393", "Running")
    assert windows.inspect() != before
    windows.lab.fault(HOST, "clear")
    assert windows.inspect() == before
