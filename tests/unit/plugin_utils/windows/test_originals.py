"""A node that was built by hand loses none of its own settings to an adoption, unless that is asked for."""

import json
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.facts import ServiceFacts
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.originals import setup

from tests.unit.plugin_utils.own_settings.refusals import names, to_keep, to_let_go
from tests.unit.plugin_utils.windows.host import Host
from tests.unit.plugin_utils.windows.world import certificate, cluster_with_node

HOME = r"C:\Program Files\containerd"
NSSM, CONTAINERD = r"C:\Program Files\nssm\nssm.exe", rf'"{HOME}\containerd.exe" --run-service'
RUNS_SCRIPT = {"Application": "powershell.exe", "AppParameters": r"-NoProfile C:\k\StartKubelet.ps1"}
FLAGS = (
    r"--cert-dir=$env:SYSTEMDRIVE\var\lib\kubelet\pki  --config=/var/lib/kubelet/config.yaml "
    "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf "
    '--hostname-override=WIN-1 --enable-debugging-handlers --cgroups-per-qos=false --enforce-node-allocatable=`"`" '
    '--resolv-conf=`"`" '
)
FLAGS_OF_2022 = (
    '--hostname-override=$(hostname) --pod-infra-container-image=`"mcr.microsoft.com/oss/kubernetes/pause:3.6`" '
    "--network-plugin=cni --log-dir=/var/log/kubelet --logtostderr=false --image-pull-progress-deadline=20m"
)
FOR_DOCKER = """$global:containerRuntime = "containerD"
if ($global:containerRuntime -eq "Docker") {
    $netId = docker network ls -f name=host --format "{{ .ID }}"
    if ($netId.Length -lt 1) {
    docker network create -d nat host
    }
}"""
FROM_KUBEADM = "--container-runtime-endpoint=npipe:////./pipe/containerd-containerd --pod-infra-container-image=p:3"
# The script of those years replaced the value of every key that ends in conf_dir.
CONFIG_OF_1_7 = r"""version = 2
root = 'C:\ProgramData\containerd\root'
grpc.address = '\\.\pipe\containerd-containerd'
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.k8s.io/pause:3.8"
image_pull_progress_timeout = "1m0s"
disable_hugetlb_controller = false
cni = {bin_dir = "c:/opt/cni/bin", conf_dir = "c:/etc/cni/net.d"}
containerd.runtimes.runhcs-wcow-process = {runtime_type = "io.containerd.runhcs.v1", cni_conf_dir = "c:/etc/cni/net.d"}
"""
CONFIG_OF_2_3 = r"""version = 4
imports = ['C:\Program Files\containerd\conf.d\*.toml']
[plugins.'io.containerd.server.v1.grpc']
address = '\\.\pipe\containerd-containerd'
[plugins.'io.containerd.cri.v1.runtime']
cni = {bin_dir = '', bin_dirs = ['c:/opt/cni/bin'], conf_dir = 'c:/etc/cni/net.d'}
containerd.runtimes.runhcs-wcow-process.options.ScrubLogs = true
"""
SHARED = {"staticPodPath": "/etc/kubernetes/manifests", "cgroupDriver": "systemd", "rotateCertificates": True}
ON_THE_NODE = SHARED | {"staticPodPath": r"c:\etc\kubernetes\manifests", "cgroupDriver": "", "syncFrequency": "0s"}


def refusal(variables=(), *, kubelet=NSSM, containerd=CONTAINERD, **edited):
    host = Host()
    host.features["Containers"] = "Installed"
    host.reboot()
    host.put(layout.CA_CERTIFICATE, certificate("our CA"))
    host.put(layout.KUBELET_CERTIFICATE, certificate("system:node:win-1"))
    host.put(layout.KUBELET_KUBECONFIG)
    host.services["kubelet"] = ServiceFacts("Running", kubelet, depends_on=["containerd", *edited.get("needs", ())])
    host.services["containerd"] = ServiceFacts("Running", containerd)
    script = f"""$FileContent = Get-Content -Path "/var/lib/kubelet/kubeadm-flags.env"
$global:KubeletArgs = $FileContent.TrimStart('KUBELET_KUBEADM_ARGS=').Trim('"')
{edited.get("lines", "")}
$cmd = "C:\\k\\kubelet.exe  $global:KubeletArgs  {FLAGS}{edited.get("flags", "")}"
Invoke-Expression $cmd
"""
    files = {
        setup.START_SCRIPT: script.replace("\n", "\r\n"),
        layout.KUBEADM_FLAGS: f'KUBELET_KUBEADM_ARGS="{FROM_KUBEADM} {edited.get("from_kubeadm", "")}"\n',
        layout.KUBELET_CONFIG: json.dumps(ON_THE_NODE | edited.get("fields", {})),
        edited.get("path", rf"{HOME}\config.toml"): edited.get("config", CONFIG_OF_1_7),
    }
    asked = {path: text for path, text in files.items() if path in setup.query(host.facts())["files"]}
    originals = setup.Originals(asked, RUNS_SCRIPT | edited.get("nssm", {}), edited.get("environments", {}))
    within = cluster_with_node(kubelet="v1.33.4", runtime="containerd://1.7.28")
    situation = host.situation(
        replace(within, kubelet_configuration=SHARED), kube_windows_adopt=True, **dict(variables)
    )
    try:
        jobs.wanted_for_upgrade(replace(situation, originals=originals))
    except Refusal as refused:
        return str(refused)
    return ""


@pytest.mark.parametrize(
    "node",
    [
        {},
        {"flags": FLAGS_OF_2022, "lines": FOR_DOCKER},
        {"config": CONFIG_OF_2_3},
        {"lines": "# A note\n<# and\nanother #>", "flags": "--node-ip=$address --node-labels=a=b"},
        {"containerd": rf"{HOME}\containerd.exe --run-service --log-file C:\containerd.log"},
    ],
)
def test_node_with_nothing_to_lose_needs_no_setting(node):
    assert refusal(**node) == ""


@pytest.mark.parametrize(
    ("node", "variables"),
    [
        ({"flags": "`\n  --max-pods 50 -v=4"}, {"kubelet_custom_flags": ["--max-pods=50", "--v=4"]}),
        ({"flags": r'--root-dir=`"D:\my pods`"'}, {"kubelet_custom_flags": [r"--root-dir=D:\my pods"]}),
        ({"flags": "--node-ip=192.0.2.21,fd00::1"}, {"kubelet_custom_flags": ["--node-ip=192.0.2.21,fd00::1"]}),
        ({"flags": "--max-pods=$pods"}, {"kubelet_custom_flags": ["--max-pods=[removed]"]}),
        (
            {"from_kubeadm": "--feature-gates=A=true", "flags": "--feature-gates=B=false"},
            {"kubelet_custom_flags": ["--feature-gates=A=true,B=false"]},
        ),
        ({"kubelet": r"C:\k\kubelet.exe --windows-service --v=2"}, {"kubelet_custom_flags": ["--v=2"]}),
        ({"nssm": {"Application": r"C:\k\kubelet.exe", "AppParameters": "-v 2"}}, {"kubelet_custom_flags": ["--v=2"]}),
        ({"fields": {"maxPods": 50}}, {"kubelet_config_extra_args": {"maxPods": 50}}),
        ({"fields": {"rotateCertificates": False}}, {"kubelet_config_extra_args": {"rotateCertificates": False}}),
        ({"lines": "$env:HTTP_PROXY = 'http://p:3128'"}, {"http_proxy": "http://p:3128"}),
        (
            {"environments": {"containerd": ["https_proxy=http://me:sesame@p:3128", "NO_PROXY=a.example,.b"]}},
            {"https_proxy": "http://[removed]@p:3128", "no_proxy": ["a.example", ".b"]},
        ),
        ({"nssm": {"AppEnvironmentExtra": "HTTPS_PROXY=me:sesame@p:1"}}, {"https_proxy": "[removed]@p:1"}),
        ({"config": r"root = 'D:\data'"}, {"containerd_extra_config": {"root": r"D:\data"}}),
        ({"containerd": rf'{CONTAINERD} --root "D:\my data"'}, {"containerd_extra_config": {"root": r"D:\my data"}}),
        (
            {"containerd": rf"{CONTAINERD} --config D:/c.toml", "path": r"D:\c.toml", "config": "imports = ['x.toml']"},
            {"containerd_extra_config": {"imports": [r"D:\x.toml"]}},
        ),
        (
            {"config": CONFIG_OF_1_7.replace("registry.k8s.io", "r.example")},
            {"kube_windows_pause_image": "r.example/pause:3.8"},
        ),
        (
            {"config": CONFIG_OF_1_7 + "registry.mirrors.'docker.io'.endpoint = ['https://m']"},
            {"containerd_registries_mirrors": [{"prefix": "docker.io", "mirrors": [{"host": "https://m"}]}]},
        ),
        (
            {"config": CONFIG_OF_1_7 + "registry.configs.r.auth = {username = 'me', password = 'sesame', auth = ''}"},
            {"containerd_registry_auth": [{"registry": "r", "username": "[removed]", "password": "[removed]"}]},
        ),
    ],
)
def test_edit_is_refused_until_either_line_is_pasted(node, variables):
    refused = refusal(**node)
    assert to_keep(refused) == variables
    assert "sesame" not in refused
    assert refusal(to_keep(refused, secret="x"), **node) == ""
    assert refusal(to_let_go(refused), **node) == ""
    assert bool(refusal(variables, **node)) == ("[removed]" in str(variables))


@pytest.mark.parametrize(
    ("node", "name"),
    [
        ({"lines": "net use Z: \\\\files\\k sesame"}, "StartKubelet.ps1"),
        ({"environments": {"kubelet": ["CLOUD=sesame"]}}, "CLOUD"),
        ({"nssm": {"AppParameters": r"C:\other.ps1 sesame"}}, "kubelet"),
        ({"containerd": NSSM}, "containerd"),
        ({"needs": ["csiproxy"]}, "dependency.csiproxy"),
        ({"flags": "--keep-terminated-pod-volumes"}, "--keep-terminated-pod-volumes"),
        ({"config": CONFIG_OF_1_7.replace("c:/opt/cni/bin", "d:/cni")}, "containerd.cri.cni.bin_dir"),
    ],
)
def test_edit_that_no_variable_keeps_is_refused_until_it_is_let_go(node, name):
    refused = refusal(**node)
    assert (names(refused), to_keep(refused), "sesame" in refused) == ([name], {}, False)
    assert refusal(to_let_go(refused), **node) == ""
    assert refusal({"kube_discard_host_edits": True}, **node) == ""
