from plugins.plugin_utils.kubespray.catalogue import spelling
from tools.kubespray_variables import catalogue

FILES = {
    "roles/a/defaults/main.yml": 'top_dir: /top\nsub_dir: "{{ top_dir }}/sub"\nis_on: true\n# only_offered: 3\n',
    "roles/a/tasks/main.yml": "- register: a_result\n  when: a_result is defined and an_option | default(false)\n",
    "inventory/sample/group_vars/all/all.yml": "is_on: false\nansible_user: root\n",
}


def test_defaults_come_from_roles_samples_and_conditions():
    earlier = {
        "inventory/sample/group_vars/all.yml": "old_sample: 1",
        "roles/a/defaults/main.yml": "since_gone: 1\ntop_dir: /",
    }
    assert catalogue(FILES, [earlier]) == {
        "an_option": ["false"],
        "is_on": ["false", "true"],
        "only_offered": [],
        "old_sample": ["1"],
        "since_gone": ["1"],
        "sub_dir": [spelling("{{ top_dir }}/sub"), "/top/sub"],
        "top_dir": ["/top"],
    }
