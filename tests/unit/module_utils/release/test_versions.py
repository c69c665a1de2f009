import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.route import route
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from hypothesis import given
from hypothesis import strategies as st

SUFFIXES = ("", "-eks-113cf36", "+rke2r1", "-gke.1014001", "+k3s1", "-1.1", "+vmware.1-fips.1", "_vmware.1")
versions = st.builds(Version, st.just(1), st.integers(20, 40), st.integers(0, 30), st.sampled_from(SUFFIXES))


@given(versions, st.sampled_from(("{}", "v{}", "V{}", " v{}\n")))
def test_every_spelling_gives_the_same_version_with_one_v_in_its_tag(version, spelling):
    parsed = Version.parse(spelling.format(version))
    assert parsed.tag == f"v1.{version.minor}.{version.patch}{version.suffix}"


@given(versions, versions)
def test_versions_compare_by_their_numbers_alone(one, other):
    numbers = (one.minor, one.patch), (other.minor, other.patch)
    assert (one < other, one == other) == (numbers[0] < numbers[1], numbers[0] == numbers[1])


@pytest.mark.parametrize(
    ("written", "said"),
    [
        (1.30, "is the number 1.3"),
        (1, "is the number 1"),
        ("1.34", "no patch level"),
        ("v1.34", "no patch level"),
        *((text, "not a version") for text in ("vv1.4.1", "latest", "1.34.x", "1.34.3.1", "1.34.3-", "", None, True)),
        ("1.34.3/../../x", "not a version"),
        ("1.34.3 --force", "not a version"),
    ],
)
def test_unreadable_version_is_refused_with_an_example(written, said):
    with pytest.raises(ValueError, match=f"{said}.*such as"):
        Version.parse(written)
    assert Version.parse_or_none(written) is None


def test_vendor_build_maps_to_its_upstream_release_but_a_prerelease_is_its_own():
    assert Version.parse("v1.33.4+rke2r1").upstream.tag == "v1.33.4"
    assert Version.parse("v1.35.0-rc.1").upstream.tag == "v1.35.0-rc.1"


@given(versions, versions, st.lists(versions))
def test_route_ends_at_the_target_and_skips_no_minor(installed, target, known):
    hops = route(installed, target, known)
    assert hops[-1] == target
    assert [hop.minor for hop in hops] == (list(range(installed.minor + 1, target.minor + 1)) or [target.minor])


def test_route_takes_the_newest_known_patch_of_a_minor_or_else_its_first_release():
    known = map(Version.parse, ("1.32.3", "1.32.11+rke2r1", "1.34.9"))
    assert list(map(str, route(Version(1, 31, 4), Version(1, 34, 3), known))) == ["1.32.11", "1.33.0", "1.34.3"]


def test_route_never_passes_through_the_kubeadm_that_cannot_be_run_twice():
    assert route(Version(1, 34, 3), Version(1, 36, 2), [Version(1, 35, 0)]) == [Version(1, 35, 1), Version(1, 36, 2)]


def test_route_takes_the_operators_choice_over_a_newer_release_in_use():
    hops = route(Version(1, 32, 3), Version(1, 34, 3), [Version(1, 33, 9)], [Version(1, 33, 4), Version(1, 34, 1)])
    assert hops == [Version(1, 33, 4), Version(1, 34, 3)]
