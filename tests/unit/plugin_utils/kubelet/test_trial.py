import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet import trial

HELP = """      --max-pods int32      Number of Pods
  -v, --v Level   number
      --feature-gates mapStringBool   Options are:
            MemoryQoS=true|false (ALPHA - default=false)
"""
FAILED = 'E0101 00:00:00.0 1 run.go:72] "command failed" err='
STOPPED = f'{FAILED}"failed to run Kubelet: cannot exit on lock file contention: no lock file specified"'
LENIENT = (
    'I0101 00:00:00.0 1 codec.go:95] "Using lenient decoding as strict decoding failed" err="strict decoding error: '
)


def explained(said):
    pattern = trial.expectations([("maxPod",), ("logging", "level"), ("reservedMemory",)])["must_not_say"]
    return trial.explained("1.34.3", pattern, f"{said}\f{HELP}").splitlines()[:-1]


def test_only_fields_that_the_inventory_sets_have_to_be_known():
    names = ("maxPod", "newer", "logging.level", "reservedMemory[0].node")
    said = LENIENT + ", ".join(rf"unknown field \"{name}\"" for name in names) + f'"\n{STOPPED}'

    assert explained(said) == [
        "kubelet 1.34.3 has no setting maxPod. Did you mean maxPods?",
        "kubelet 1.34.3 has no setting logging.level.",
        "kubelet 1.34.3 has no setting reservedMemory[0].node.",
    ]


@pytest.mark.parametrize(
    ("said", "problem"),
    [
        (
            f'{FAILED}"failed to parse kubelet flag: unknown flag: --max-pod"',
            "has no flag --max-pod. Did you mean --max-pods?",
        ),
        ("Error: failed to parse kubelet flag: unknown flag: --other", "has no flag --other."),
        (f'{FAILED}"unrecognized feature gate: MemoryQOS"', "has no feature gate MemoryQOS. Did you mean MemoryQoS?"),
        (f'{FAILED}"bad \\"a\\", path: &TypeMeta{{sesame}}"', 'would not start: bad "a"'),
        (f"{FAILED}<\n\tbad, path: &TypeMeta{{\nsesame}}\n >", "would not start: bad"),
        ("panic: failed to merge, error: unrecognized feature gate: A\n\ngoroutine 1", "has no feature gate A."),
        ('{"ts":1,"msg":"command failed","err":"bad"}', "would not start: bad"),
        ("", "would not start: it ends without a word"),
    ],
)
def test_kubelets_complaint_is_cut_to_its_cause(said, problem):
    assert explained(said) == [f"kubelet 1.34.3 {problem}"]


def test_error_that_is_not_the_kubelets_stays_as_it_is():
    assert trial.explained("1.34.3", "x", "The disk is full.") == "The disk is full."
