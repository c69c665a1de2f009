---
rolling_job: upgrade
rolling_role: "{{ kube_node_role }}"
rolling_action: switch
rolling_rollback: roll_back
rolling_refusals: []
rolling_probe: canaries
