"""hostPaths, by what they lead to on a Windows node."""

import re


def _paths(text):
    return [path for line in text.strip().splitlines() for path in re.split(r" {2,}", line.strip())]


OWNING = [
    *_paths(r"""
        C:\k  c:/K/  C:\k\config\release.json  C:  c:\  C:/  C:k  \k  /k  \  k  C:\\\k  C:/\/k  C:\.\k\.  C:\k.
        C:\k...\x  C:\var\log\KUBE-P~1
        C:\var  C:\var\lib  C:\VAR\Lib\Kubelet\pki  \var\lib\kubelet  /VAR/lib/kubelet  /var./lib/kubelet  C:\var\log
        C:\var\log\pods  C:\etc  C:\etc\cni\net.d  C:\opt\cni\bin  C:\run\flannel  C:\hpc  C:\usr\libexec
        C:\ProgramData  /ProgramData/containerd/root  C:\Program Files\containerd  C:\mixedfleet.kubeadm-staging
        C:\data\..\k  D:\..\x  \\.\D:\..\C:\k  ..\..\k  C:..\..\k  C:\data/.\..\k
        C:\etc\KUBERN~1  /etc/kubern~2/pki  C:\etc\KU3F0A~1  C:\PROGRA~3\CONTAI~1  C:\MIXEDF~1.KUB
        C:\k::$INDEX_ALLOCATION  C:\var:$I30:$INDEX_ALLOCATION\lib\kubelet  C:\:$I30:$INDEX_ALLOCATION\k
        C:\Users\All Users\containerd  C:\Documents and Settings\ALLUSE~1  C:\ProgramData\Application Data\containerd
        \\?\C:\k  \\.\c:\k  //?/C:/k  //./C:/  \??\C:\k  \\?\C:\  \\.\C:  \\.\D:  \\.\.\C:\k  \\?\\C:\k
        \\?\Volume{26a21bda-a627-11d7-9931-806e6f6e6963}\k  \\?\GLOBALROOT\Device\HarddiskVolume2  \\.\PhysicalDrive0
        \\localhost\C$\k  \\127.0.0.1\c$  //win-1/C$/var  \\win-1\ADMIN$  \\?\UNC\localhost\c$\k  \\win-1\.\c$.\k
        \\localhost  \\localhost\  \\.  \\?
        \\.\pipe\containerd-containerd  \\.\pipe\rancher_wins  \\.\PIPE\csi-proxy-filesystem-v1  \\.\pipe\  \\.\pipe
        //./pipe/containerd-containerd  \\?\pipe\x  \??\pipe\x  \\.\\pipe\\x  /\./pipe\x  \\\\.\\pipe\\x
        \\localhost\pipe\x  \\win-1\IPC$\x  \\?\GLOBALROOT\Device\NamedPipe\x  npipe:////./pipe/containerd-containerd
    """),
    "C:\\k ",
    "C:\\var . \\lib \\kubelet. ",
    "C:\\data\\.. \\k",
]
SYSTEM = _paths(r"""
    C:\Windows  c:/windows/System32/config  /Windows/Temp  /windows  \\?\C:\Windows\Tasks  C:\Windows.\System32
    C:\Users  C:\Users\Administrator\.ssh  C:\DOCUME~1\Default  C:\ProgramData\ssh  C:\Users\All Users\Microsoft
    C:\ProgramData\Microsoft\Crypto  C:\Program Files\WindowsPowerShell\Modules  C:\PROGRA~1\OpenSSH
""")
HARMLESS = _paths(r"""
    C:\data  c:/data/k  C:\kafka  C:\k8s  C:\k.old  C:\.k  D:\  D:\k  K:\data  E:/var/lib/kubelet  /data  /c/k
    C:\var\lib\mysql  C:\var\lib\kubelet2  C:\var\log\app  C:\variable  C:\etc\ssl  C:\ProgramData\App
    C:\WindowsApp  D:\Windows  C:\Program Files\App  C:\PROGRA~1\App
    C:\data\..x  C:\data\a~1  \\?\C:\data  \\?\D:\k  \\.\D:\data  C:\pipe\x
    \\files\share  \\files\share\k  \\files\data$\x  \\files\pipeline  /proc  /sys/bus/pci/devices/0000:00:1f.2
    /run/containerd/containerd.sock  /var/run/docker.sock  /etc/machine-id  /var/lib/docker/containers  /dev
""")
LINUX_TOO = _paths("""
    /  /.  //  /var  /var/log  /var/log/  /var/log/pods  /var/log/containers  /var/lib  /var/lib/kubelet  /run  /etc
    /var/lib/kubelet/plugins/Some.CSI  //var/lib/kubelet  /var//lib/./kubelet/  /etc/kubernetes/pki  /opt/cni/bin
    /etc/cni/net.d  /var/run  /usr  /hpc/scratch  //data  //.  var/log
""")


def respelled(folder, chance):
    """Another way to write a folder on C:, one of its parents, or something inside it."""
    parts = folder.split("\\")[1:]
    parts = chance.choice([parts, parts[: chance.randrange(len(parts))], [*parts, "inside"]])
    text = chance.choice(["C:", "c:", "", "\\\\?\\C:", "//./c:", "\\??\\C:", "\\\\localhost\\c$"])
    for part in parts:
        name = f"{part[:6]}~{chance.randint(1, 4)}" if len(part) > 8 and chance.random() < 0.3 else part
        text += chance.choice(["\\", "/", "\\.\\", *(["\\\\", "//", "\\x\\..\\"] if text else [])])
        text += "".join(chance.choice([letter.lower(), letter.upper()]) for letter in name)
        text += chance.choice(["", "", ".", " ", ". .", "::$INDEX_ALLOCATION"])
    return text + chance.choice(["\\", "/", "\\.", *([""] if parts else [])])
