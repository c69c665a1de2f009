---
rolling_job: "{{ kube_job | mixedfleet.kubeadm.job }}"
rolling_refusals: []
