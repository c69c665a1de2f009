import base64
import gzip
import json
import random
from urllib.parse import quote

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.support.log_text import decode
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.support.parts import part_from, safe_name
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.support.scrubber import REMOVED, Scrubber
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.support.secrets import secrets_in
from hypothesis import given
from hypothesis import strategies as st

MARK = "s3same0pen"
KEY_LINES = base64.encodebytes(random.Random(1).randbytes(400)).decode().replace("\n", "")
KEY_LINES = [KEY_LINES[start : start + 64] for start in range(0, len(KEY_LINES), 64)]
KEY = ["-----BEGIN " + "RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"]
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")

LEAKS = [
    f"kubeadm join --token abcdef.{MARK}abcdef --v=5",
    f"joining with\\nabcdef.{MARK}abcdef.",
    f"got eyJhbGciOiJSUzI1NiJ9.eyJ{MARK}.c2ln-{MARK} back",
    f"HTTPS_PROXY=http://surfer:{MARK}@proxy:3128",
    f'Environment="HTTP_PROXY=surfer:{MARK}@proxy:3128"',
    f"dial http://surfer:a/b#c@{MARK}@proxy:3128 failed",
    f"GET https://{MARK}@example.com/file",
    f"GET https://example.com/blob?se=1&sig={MARK}%3D failed",
    f"header Authorization: Bearer {MARK} was refused",
    f"Proxy-Authorization: Digest response={MARK}",
    f'  authorization = ["Custom {MARK}", "{MARK}"]',
    f'  password = "a \\" {MARK}"',
    f'  password = "a\\\\" # then token = "{MARK}"',
    f"  password = 'it''s {MARK}'",
    f'  password = """\n{MARK}\n"""',
    f"  password: two words {MARK}",
    f"  password: |\n    one\n    {MARK}\nnext: 1",
    f"  identitytoken = '{MARK}'",
    f"    client-key-data: {MARK}",
    f'{{"auths":{{"r":{{"auth":"{MARK}"}}}}}}',
    f'msg="config {{\\"password\\":\\"a\\\\\\" {MARK}\\"}}"',
    f"plugin config {{Username:robot Password:{MARK} Auth:}}",
    f"run --password {MARK} --verbose",
    f"run -Password '{MARK} {MARK}'",
    f"set DB_PASSWORD={MARK}",
    f"upload --certificate-key={MARK}",
    f"failed with token: {MARK}",
    f"&Container{{Name:web,Env:[]EnvVar{{EnvVar{{Name:LICENCE,Value:a, b\n{MARK},ValueFrom:nil,}},}},}} start failed",
    f"&Container{{Name:web,Env:[]EnvVar{{EnvVar{{Name:CUT_SHORT,Value:a {MARK}",
    f'"env":[{{"name":"API_TOKEN","value":"a {MARK}"}}]',
    f'patch="{{\\"name\\":\\"DB_PASSWORD\\",\\"value\\":\\"{MARK}\\"}}"',
    f"AccountName=shop;AccountKey={MARK}==",
    f"env:\n- name: DB_PASSWORD\n  value: two words {MARK}",
    f"env:\r\n  - name: 'API_TOKEN'  # the shop's\r\n    value: \"{MARK}\"",
    f"- name: DB_PASSWORD\n  value: |\n    one\n    {MARK}\n- name: PORT",
    f"- value: {MARK}\n  name: DB_PASSWORD",
    f"- name: Database password\n  value: {MARK}",
    f"- {{name: DB_PASSWORD, value: a {MARK}}}",
    f"- {{value: {MARK}, name: DB_PASSWORD}}",
    f"2026-01-01T00:00:00.1Z stdout F - name: DB_PASSWORD\n2026-01-01T00:00:00.2Z stdout F   value: {MARK}",
    f'msg="env:\\n- name: DB_PASSWORD\\n  value: {MARK}\\n"',
    json.dumps([{"name": "DB_PASSWORD", "value": MARK}], indent=2),
    json.dumps(json.dumps([{"value": MARK, "name": "DB_PASSWORD"}], indent=2)),
    json.dumps({"Key": "db.password", "Type": "string", "Value": MARK}),
    str([{"name": "DB_PASSWORD", "value": MARK}]),
    f"Name  : DB_PASSWORD\r\nValue : a {MARK}",
    f"<Password>a {MARK}</Password>",
    f'<wsse:Password Type="text"><![CDATA[a<b {MARK}]]></wsse:Password>',
    f"<AdministratorPassword>\n <Value>{MARK}</Value>\n <PlainText>true</PlainText>\n</AdministratorPassword>",
    f"<Event><Data Name='Password'>{MARK}</Data></Event>",
    f'<add key="DbPassword" value="{MARK}"/>',
    f"&lt;password&gt;{MARK}&lt;/password&gt;",
    f"\\u003cpassword\\u003e{MARK}\\u003c/password\\u003e",
    f"<password>cut short {MARK}",
    f"  {MARK}\n</Password>",
    f"<property>\n <name>db.password</name>\n <value>{MARK}</value>\n</property>",
    f"<Env><Value>{MARK}</Value><Name>DB_PASSWORD</Name></Env>",
    f"<key>Password</key><string>{MARK}</string>",
    f'<S N="Password">{MARK}</S>',
    f'<Property Id="SERVICEPASSWORD" Value="a {MARK}"/>',
    f'<Password value="{MARK}"/>',
    f"&lt;add key=&quot;Password&quot; value=&quot;a {MARK}&quot;/&gt;",
    f"- name: DB_PASSWORD\n  value:\n    {MARK}",
    f"- name: DB_PASSWORD\n  value: one\n    {MARK}",
    f'- name: DB_PASSWORD\n  value: "one\n    {MARK}"',
    f"- name: DB_PASSWORD\n  description: the shop's own\n  value: {MARK}",
    f"password:\n  {MARK}",
    f"password:\n  value: {MARK}",
    f'{{"password":\n  "{MARK}"}}',
    f'{{"password": {{"value": "{MARK}"}}}}',
    *(
        f"- name: {name}\n  value: {MARK}"
        for name in ("PASSWORD_DB", "DB_PASSWORD_2", "SECRET_KEY_BASE", "LICENSE_KEY")
    ),
    f"PASSWORD1={MARK}",
    f"Password                : {MARK}",
    f'"args":["--password","{MARK}"]',
    f"args:\n- --password\n- {MARK}",
    f"Args:[--password {MARK}]",
    f"setup.exe /Password {MARK}",
    f'Environment="DB_PASSWORD=two {MARK}"',
    f"env [{{DB_PASSWORD two {MARK} nil}}]",
]
HARMLESS = [
    'E0101 "failed to get token: connection refused"',
    'secret "kube-system/registry" not found',
    "authorization:\n  mode: Webhook\n",
    '"authorization": {"mode": "Webhook"}',
    "automountServiceAccountToken: false",
    "tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token",
    "pull https://registry:5000/pause@sha256:" + "0a" * 32,
    "C:/ProgramData/containerd/root/sandboxes/" + "0a" * 32,
    "invalid bearer token, Basic authentication is off",
    "EnvVar{Name:DB_PASSWORD,Value:,ValueFrom:&EnvVarSource{FieldRef:nil,},} start failed in pod web",
    "- name: PORT\n  value: 80\n- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      key: password\n- value: 1",
    '[{"name": "PORT", "value": "80"}, {"name": "API_TOKEN"}, {"value": "1", "name": "TOKEN_FILE"}]',
    "failed to get secret value: connection refused",
    "<Data Name='Path'>C:/k</Data><Password/><Password /><TokenType>1</TokenType>",
    "run kubeadm join with <token> and <hash>",
    "<property><name>port</name><value>80</value></property><add key='PasswordFile' value='a'/>",
    "secret:\n  secretName: registry\nauthorization:\n  - type: Node",
    "TOKEN_FILE=/run/a SECRET_NAME=registry TOPOLOGY=zone key=os",
    "GET /api/v1/namespaces/shop/serviceaccounts/web/token 201",
    "bypass: proxy; 3 tests pass",
    "Der Dienst wurde ausgeführt. サービスが停止しました (kubelet)",
]


def item(content, **fields):
    return {"name": "a.log", "content": base64.b64encode(gzip.compress(content)).decode(), **fields}


def scrubbed(content, *secrets, **fields):
    return part_from([item(content, **fields)], Scrubber(secrets)).files["a.log"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("line", LEAKS)
def test_secret_that_nobody_named_is_removed_and_its_neighbours_stay(line, encoding):
    text = scrubbed(f"before\r\n{line}\r\nafter\r\n".encode(encoding))
    assert MARK not in text
    assert REMOVED in text
    assert text.startswith("before\r\n")
    assert text.endswith("\nafter\r\n")


CUT_SHORT = [
    f"<Password>\n{MARK}",
    f"<Password> {MARK}",
    f"sent <Data Name='Password'> \r\n\r\n  one\r\n  {MARK}",
    f"<AdministratorPassword>\n<PlainText>true</PlainText>\n<Value>\n{MARK}",
    f"<Password><![CDATA[\n{MARK}",
    f"&lt;password&gt;\n{MARK}",
    f"<name>db.password</name><value><![CDATA[{MARK}",
]


@pytest.mark.parametrize("lines", CUT_SHORT)
def test_secret_in_an_element_that_never_ends_is_removed(lines):
    text = scrubbed(f"before\r\n{lines}".encode())
    assert (MARK in text, text.startswith("before\r\n")) == (False, True)


def each_line(prefix):
    return lambda text: "".join(f"{prefix}{line}\n" for line in text.splitlines())


# How another program's text stands in each kind of file that is collected, and whether that is a report.
CARRIERS = {
    "journal": (each_line("2026-01-01T00:00:00.123456+00:00 linux-1 kubelet[812]: "), False),
    "pod log": (each_line("2026-01-01T00:00:00.123456789Z stderr F "), False),
    "klog": (lambda text: f'E0101 00:00:00.1 812 pod.go:1] "Failed" err={json.dumps(text)} pod="shop/web"\n', False),
    "containerd log": (lambda text: f'time="2026-01-01T00:00:00Z" level=error msg={json.dumps(text)}\n', False),
    "JSON setting": (lambda text: json.dumps({"note": text}, indent=1), False),
    "event": (lambda text: json.dumps([{"id": 1, "message": text}]), True),
    "Node": (lambda text: json.dumps({"metadata": {"annotations": {"note": text}}}), True),
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_no_kind_of_file_carries_a_secret_into_the_archive(carrier):
    write, is_json = CARRIERS[carrier]
    texts = {line: scrubbed(write(f"before\n{line}\nafter").encode(), is_json=is_json) for line in LEAKS}
    assert [line for line, text in texts.items() if MARK in text] == []
    assert [line for line, text in texts.items() if "before" not in text] == []


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("line", HARMLESS)
def test_what_a_diagnosis_needs_is_left_alone(line, encoding):
    assert scrubbed(f"one\n{line}\n".encode(encoding)) == f"one\n{line}\n"


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\n2026-01-01T00:00:00Z stderr F "])
@pytest.mark.parametrize("lines", [KEY, KEY[:4], KEY[3:], KEY[2:5], KEY[-2:]])
def test_no_line_of_a_key_is_left_wherever_it_was_cut(lines, joint):
    text = Scrubber().text(f"first line\n{joint.join(lines)}\nlast line")
    assert [line for line in KEY_LINES if line[:12] in text] == []
    assert text.startswith("first ")
    assert text.endswith("last line")


@pytest.mark.parametrize("first", ENCODINGS)
@pytest.mark.parametrize("second", ENCODINGS)
@pytest.mark.parametrize("joint", ["\n", " "])
def test_file_of_two_encodings_hides_nothing(first, second, joint):
    line = f"the password={MARK} is used"
    text = scrubbed(f"{line}{joint}".encode(first) + f"{line}\n".encode(second))
    assert text.count(f"password={REMOVED}") == 2


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_cut_through_a_secret_leaves_no_rest_of_it(encoding):
    content = f"token={MARK}\nthe last line\n".encode(encoding)
    for skipped in range(1, len(content) // 2):
        assert scrubbed(content[skipped:], skipped=skipped) == "the last line\n"


@given(st.text("abcXYZ019 \"'\\/$%&<>@:+=éü€", min_size=8, max_size=24), st.text("uv", max_size=3))
def test_known_secret_is_removed_in_every_spelling(middle, user):
    secret = f"Q{middle}Q"
    for written in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], secret.encode().hex()):
        for encoding in (*ENCODINGS, "cp1252"):
            assert scrubbed(f"x\n( {written} )\n".encode(encoding), secret) == f"x\n( {REMOVED} )\n"
    for encoding in ("utf-8", "utf-16-le"):
        written = base64.b64encode(f"{user}:{secret}".encode(encoding)).decode()
        assert len(Scrubber([secret]).text(written).replace(REMOVED, "")) <= 16 < len(written) + 1


def test_password_that_is_a_common_word_does_not_hide_other_secrets():
    assert Scrubber(["password"]).text(f'password = "{MARK}"') == f'{REMOVED} = "{REMOVED}"'


def test_quoted_utf_16_is_read_too():
    assert decode(b"err=" + "\\x00".join(MARK).encode()) == f"err={MARK}"


def test_report_stays_valid_json():
    report = [{"message": f'used token={MARK}"', "Token": MARK, "auth": {"mode": "Webhook"}, "id": 7}]
    text = scrubbed(json.dumps(report).encode(), is_json=True)
    assert json.loads(text) == [
        {"message": f"used token={REMOVED}", "Token": REMOVED, "auth": {"mode": "Webhook"}, "id": 7}
    ]


def test_value_beside_a_secret_name_is_removed_from_a_report():
    report = [{"Name": "DB_PASSWORD", "Value": MARK}, {"Name": "PORT", "Value": "80"}]
    text = scrubbed(json.dumps(report).encode(), is_json=True)
    assert [item["Value"] for item in json.loads(text)] == [REMOVED, "80"]


@pytest.mark.parametrize(
    "report",
    [
        {"password": 4711},
        {"Name": "DB_PASSWORD", "Value": 4711},
        {"name": "TOKEN", "values": ["4711"]},
        {"credentials": {"shop": "4711"}},
        {"args": ["--password", "4711"]},
    ],
    ids=json.dumps,
)
def test_secret_of_any_type_is_removed_from_a_report(report):
    assert "4711" not in scrubbed(json.dumps(report).encode(), is_json=True)


def test_reason_for_a_missing_file_is_scrubbed_too():
    part = part_from([{"name": "a.log", "error": f"cannot log in with {MARK}"}], Scrubber([MARK]))
    assert part.missing == [f"a.log: cannot log in with {REMOVED}"]


@pytest.mark.parametrize("name", ["../../etc/passwd", "/etc/passwd", "..\\etc\\.\\passwd"])
def test_name_from_a_host_stays_inside_the_archive(name):
    assert safe_name(name) == "etc/passwd"


def test_inventory_gives_up_its_secrets_and_nothing_else():
    variables = {
        "ansible_password": 123456,
        "ansible_become_pass": "become me",
        "ansible_ssh_private_key_file": "/keys/id",
        "kube_token_auth": False,
        "https_proxy": "http://surfer:a%2Fbcd@proxy:3128",
        "http_proxy": "surfer:plain@proxy:3128",
        "kube_windows_pause_image": "registry:5000/pause@sha256:00",
        "containerd_registry_auth": json.dumps([{"username": "robot", "password": "pull me"}]),
        "mirrors": [{"header": {"Authorization": ["Basic dTpoaWRkZW4="]}}],
        "shop_env": [{"name": "DB_PASSWORD", "value": "in a list"}, {"name": "PORT", "value": "8080"}],
    }
    assert set(secrets_in(variables)) == {
        *("123456", "become me", "a%2Fbcd", "a/bcd", "plain", "pull me", "in a list"),
        *("Basic dTpoaWRkZW4=", "dTpoaWRkZW4=", "hidden"),
    }
