---
windows_updates_settings: "{{ lookup('mixedfleet.kubeadm.settings', 'updates') }}"
windows_updates_host_settings: "{{ lookup('mixedfleet.kubeadm.settings', 'windows') }}"
windows_updates_busy_seconds: 15
# Without a limit, as good as for ever.
windows_updates_busy_tries: >-
  {{ (windows_updates_settings.kube_windows_update_timeout or 10**7) // windows_updates_busy_seconds + 1 }}
