import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.headers import without_headers


@pytest.mark.parametrize(
    "text",
    [
        '[host."https://m.example".header]\n  x-custom = "sesame"\n  "x-other" = [\n"sesame", \'sesame\']\n',
        '[header]\nx-custom = "ses\\"sesame"\n',
        '[plugins."io.containerd.grpc.v1.cri".registry.headers]\nX-Team = ["sesame"]\n',
        'header = { x-custom = "sesame", "x-other" = "sesame" }\n',
        "registry.headers.X-Team = ['sesame']\n",
    ],
)
def test_every_value_of_a_header_is_masked_and_nothing_else(text):
    shown = without_headers(f'server = "before"\n{text}[host."after"]\nca = "after"\n')

    assert ("sesame" in shown, shown.count("before"), shown.count("after")) == (False, 1, 2)
