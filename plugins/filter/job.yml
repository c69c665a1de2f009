---
DOCUMENTATION:
  name: job
  short_description: (Internal) Give a job's row in the table of jobs
  version_added: 0.2.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Each task file is a C(role), which is empty for the host's own, and a C(file), which is empty for none.
  options:
    _input:
      description: The job's name.
      type: str
      required: true

EXAMPLES: |
  hosts: "{{ ('upgrade' | mixedfleet.kubeadm.job).hosts }}"

RETURN:
  _value:
    description: The fields of the class Job.
    type: dict
