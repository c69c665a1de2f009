---
fleet_job: "{{ kube_job | mixedfleet.kubeadm.job }}"
fleet_hosts: "{{ ansible_play_hosts | map('extract', hostvars, 'kube_host') | list }}"
fleet_node_names: "{{ fleet_hosts | map(attribute='node_name') | list }}"
fleet_joining: "{{ fleet_hosts | selectattr('needs_join') | map(attribute='node_name') | list }}"
fleet_returning: >-
  {{ fleet_joining | intersect(kube_cluster.nodes) | union(fleet_node_names | intersect(kube_cluster.removed_nodes)) }}
fleet_compares_settings: >-
  {{ (kube_job is defined and fleet_job.compares_settings) or fleet_reads_for_status | default(false) }}
