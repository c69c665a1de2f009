import json
import os

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.workloads import documents
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.workloads.files import LARGEST, read_manifests
from hypothesis import given
from hypothesis import strategies as st

from tests.manifests import windows_spec, workload

OBJECTS = [workload(windows_spec(hostNetwork=True), "Deployment", name) for name in ("web", "büro")]
ONE, TWO = (yaml.safe_dump(item, allow_unicode=True) for item in OBJECTS)
YAML = f"{ONE}---\n{TWO}"
LIST = {"apiVersion": "v1", "kind": "List", "items": OBJECTS}
BARE = [{key: value for key, value in item.items() if key not in ("apiVersion", "kind")} for item in OBJECTS]
HELM = f"---\n# Source: shop/templates/empty.yaml\n---\n# Source: shop/templates/web.yaml\n{YAML}\n---\n"
HELM_HEADER = 'Release "shop" has been upgraded. Happy Helming!\nNAME: shop\nSTATUS: pending-upgrade\nREVISION: 2\n'
HELM_DRY_RUN = f"{HELM_HEADER}HOOKS:\n---\n{ONE}MANIFEST:\n---\n{TWO}\nNOTES:\n1. Get the URL: run: this\n\t{{it}}\n"
SECRET = "apiVersion: v1\nkind: Secret\nstringData:\n  password: "


@pytest.fixture(params=["CSafeLoader", "SafeLoader"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_LOADER", getattr(yaml, request.param))

    def read_content(content):
        path = tmp_path / "web.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifests(path)

    return read_content


def objects(manifests):
    assert manifests.problems == []
    return [item for item, _path in manifests.objects]


def refusal(manifests):
    [problem] = manifests.problems
    assert manifests.objects == []
    return problem


FORMS = {
    "documents": YAML,
    "document ends": f"%YAML 1.1\n---\n{ONE}...\n--- # the second\n{TWO}...\n",
    "List": yaml.safe_dump(LIST),
    "flow style": yaml.safe_dump(LIST, default_flow_style=True),
    "JSON": json.dumps(LIST),
    "JSON with tabs": json.dumps(LIST, indent="\t", ensure_ascii=False),
    "JSON array": json.dumps(OBJECTS),
    "JSON stream": "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    "JSON documents": "\n---\n".join(map(json.dumps, OBJECTS)),
    "typed list": json.dumps({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": BARE}),
    "List in a List": json.dumps({**LIST, "items": [LIST]}),
    "helm template": HELM,
    "helm --dry-run": HELM_DRY_RUN,
    "joined with their marks": f"{ONE}---\n\ufeff{TWO}",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same_in_every_encoding(read, form):
    for text in (FORMS[form], FORMS[form].replace("\n", "\r\n")):
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
            assert objects(read(text.encode(encoding))) == OBJECTS, encoding


def test_comment_in_a_legacy_code_page_does_no_harm(read):
    assert objects(read(f"# Größe\n{ONE}".encode("cp1252"))) == OBJECTS[:1]


def test_values_that_pyyaml_would_trip_over_are_text(read):
    [found] = objects(read("kind: A\nspec: [=, 2024-13-45, 1:30, !vault x, !!python/name:os.system '', 10.0.20348]"))
    assert found["spec"] == ["=", "2024-13-45", "1:30", "x", "", "10.0.20348"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**40), 2**40) | st.text("ab: #-'\"\n\\é{*", max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc", min_size=1), inner, max_size=3),
)


@given(VALUES)
def test_what_pyyaml_writes_is_read_back_aliases_and_all(value):
    assert documents.documents(yaml.safe_dump({"one": value, "again": value}).encode()) == [
        {"one": value, "again": value}
    ]


@pytest.mark.parametrize(
    "nested",
    [
        lambda depth: '{"kind": "A", "a": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}",
        lambda depth: "kind: A\na: " + "{a: " * (depth - 1) + "}" * (depth - 1),
        lambda depth: "kind: A\na: " + "[" * (depth - 1) + "]" * (depth - 1),
        lambda depth: "kind: A\na:\n" + "- " * (depth - 1) + "x",
        lambda depth: "kind: A\na1: &a1 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(2, depth + 1)),
    ],
    ids=["JSON", "braces", "brackets", "block", "aliases"],
)
def test_nesting_is_refused_beyond_100_levels(read, nested):
    assert len(objects(read(nested(100)))) == 1
    for depth in (101, 50_000):
        assert "more than 100 levels" in refusal(read(nested(depth)))


@pytest.mark.parametrize(
    "bomb",
    [
        "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30)),
        "a0: &a0 {k: v}\n" + "".join(f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 45)),
        f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]",
    ],
    ids=["lists", "merges", "long text"],
)
def test_alias_bomb_is_refused(read, bomb):
    assert "aliases that expand to more than" in refusal(read(f"kind: A\n{bomb}"))


def test_file_over_50_mb_is_refused_unread(tmp_path):
    path = tmp_path / "huge.yaml"
    path.touch()
    os.truncate(path, LARGEST + 1)
    assert refusal(read_manifests(path)) == f"{path} is larger than 50 MB. Split it into smaller files."


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "holds no Kubernetes object"),
        ("replicas: 2\n", "holds no Kubernetes object"),
        (b"\x1f\x8b\x08\x00\x00\x00", "is not text"),
        ("kind: A\nspec:\n\ta: b\n", "line 3, column 1. Indent with spaces"),
        ("kind: A\nname: {{ .Release.Name }}\n", "helm template"),
        ("{{- if .Values.on }}\nkind: A\n", "helm template"),
        ("kind: A\na: &a [*a]\n", "An alias must follow"),
        ("apiVersion: v1\nkind:\xa0Pod\nspec: {}\n", "no-break spaces"),
        (f"```yaml\n{ONE}```\n", "backticks"),
        (ONE.replace("kind:", "Kind:"), "an object without a kind"),
        (ONE + TWO, "Put a line of --- before it"),
        ('{"kind": "A", "spec": {', "neither YAML nor JSON at line"),
    ],
)
def test_bad_file_is_named_with_the_cause(read, content, words):
    problem = refusal(read(content))
    assert "web.yaml " in problem
    assert words in problem


@pytest.mark.parametrize("written", ["*hunter2", "hunter2: x", '"hunter2', '"\\hunter2"', "@hunter2", "!hunter2!x y"])
def test_error_in_a_secret_gives_the_line_and_not_the_text(read, written):
    problem = refusal(read(SECRET + written))
    assert "at line " in problem
    assert "hunter2" not in problem


def test_folder_is_read_at_any_depth_and_one_bad_file_hides_no_other(tmp_path):
    files = {
        "a.YML": ONE,
        "deep/er/b.json": json.dumps(OBJECTS[1]),
        "values.yaml": "replicas: 2",
        "README.md": "kind: Text",
        ".git/c.yaml": ONE,
        "._a.yml": "\0\5\26\7",
        "broken.yaml": "a: [",
        "chart/Chart.yaml": "name: shop",
        "chart/templates/web.yaml": "{{ include }}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.yaml")
    found = read_manifests(tmp_path)
    assert found.objects == [(OBJECTS[0], f"{tmp_path}/a.YML"), (OBJECTS[1], f"{tmp_path}/deep/er/b.json")]
    assert [problem.split()[0] for problem in found.problems] == [
        f"{tmp_path}/{name}" for name in ("broken.yaml", "pipe.yaml", "chart")
    ]


def test_missing_path_and_empty_folder_are_no_clean_result(tmp_path):
    assert "No such file or directory" in refusal(read_manifests(tmp_path / "absent"))
    assert "holds no file ending in .yaml" in refusal(read_manifests(tmp_path))
