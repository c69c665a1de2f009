---
argument_specs:
  main:
    short_description: Make a cluster ready for Windows nodes
    description: >-
      Applies kube-proxy and the CNI for Windows as HostProcess DaemonSets, the RuntimeClasses and the admission policy.
      Its variables are listed under C(variables). Every other entry point is internal.
  # Not under main, where Ansible would refuse an empty value, and a bad one with no remedy, before the role can.
  variables:
    short_description: The variables of main. This is a list, and nothing to call
    options:
      kube_network_plugin:
        description: The pod network, one of V(flannel), V(calico) and V(cni). In a cluster that exists it is detected.
        type: str
      flannel_backend_type:
        description: V(vxlan) or V(host-gw). In a cluster that exists it is detected.
        type: str
      kube_proxy_windows_mode:
        description: How kube-proxy runs on a Windows node. One of V(daemonset), V(service) and V(none).
        type: str
      kube_windows_admission:
        description: What happens to a pod that could take over a Windows node. One of V(enforce), V(warn) and V(none).
        type: str
      kube_windows_host_process_image:
        description: The image of our HostProcess pods. It holds no programs, and suits every Windows build.
        type: str
      kube_windows_calico_daemonset:
        description: >-
          Give a Calico that was installed from manifests a Windows DaemonSet like its operator's. Calico's makers do
          not support that.
        type: bool
      kube_windows_calico_node_image:
        description: That DaemonSet's node image. By default the Linux image, with C(-windows) after its name.
        type: str
      kube_windows_calico_cni_image:
        description: That DaemonSet's CNI image. By default the Linux image, with C(-windows) after its name.
        type: str
      calico_version:
        description: >-
          The version of a Calico that cluster.yml installs or has installed. Any but the default needs its manifest in
          C(kube_checksums).
        type: str
      calico_network_backend:
        description: V(vxlan), or V(bird) for BGP with no encapsulation, for the Calico that cluster.yml installs.
        type: str
      quay_image_repo:
        description: The registry of the Calico that cluster.yml installs.
        type: str
      kube_windows_cni_manifests:
        description: >-
          With C(kube_network_plugin=cni), the files on the controller that hold your network's Windows objects.
        type: list
        elements: path
      kube_windows_cni_network:
        description: >-
          With C(kube_network_plugin=cni), the name of the HNS network that your CNI creates. kube-proxy needs it.
        type: str
      kube_windows_cni_source_endpoint:
        description: >-
          If that network is an overlay, the name of the HNS endpoint whose address kube-proxy uses as its source.
        type: str
      kube_windows_cni_ports:
        description: With C(kube_network_plugin=cni), the ports to open in the Windows firewall, such as V(6081/udp).
        type: list
        elements: str
