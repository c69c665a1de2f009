from datetime import UTC, datetime

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import tokens
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal

TOKEN = "abc123.0123456789abcdef"


def secret(*nodes):
    return tokens.token_secret(TOKEN, nodes, datetime(2026, 12, 31, 23, 50, tzinfo=UTC), 900)


def test_token_is_a_bootstrap_secret_that_expires_by_itself():
    made = secret("win-1")
    assert (made["type"], made["metadata"]["name"]) == ("bootstrap.kubernetes.io/token", "bootstrap-token-abc123")
    assert made["stringData"]["expiration"] == "2027-01-01T00:05:00Z"
    assert made["stringData"]["auth-extra-groups"] == "system:bootstrappers:kubeadm:default-node-token"
    assert "0123456789abcdef" not in str(made["metadata"])


@pytest.mark.parametrize("token", [TOKEN.upper(), TOKEN + "0", TOKEN + "\n", TOKEN.replace(".", ":")])
def test_malformed_token_is_refused_without_being_repeated(token):
    with pytest.raises(Refusal, match="malformed") as refusal:
        tokens.split_token(token)
    assert "0123456789" not in str(refusal.value)


def test_run_cleans_up_only_tokens_that_serve_none_but_its_own_nodes():
    assert tokens.is_only_for(secret("win-1"), ["win-1", "win-2"])
    assert not tokens.is_only_for(secret("win-1", "win-3"), ["win-1", "win-2"])
    assert not tokens.is_only_for({"metadata": {"name": "bootstrap-token-theirs"}}, ["win-1"])
