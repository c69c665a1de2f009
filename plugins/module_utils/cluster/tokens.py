"""Bootstrap tokens: one for each run, short-lived, and marked with the nodes that it is for."""

from __future__ import annotations

import json
import re
from datetime import datetime, timedelta
from typing import Any, Collection, Mapping

from .. import names
from ..errors import Refusal
from .client import Client

SECRETS = "/api/v1/namespaces/kube-system/secrets"
_SECRET_TYPE = "bootstrap.kubernetes.io/token"
_RECORD = names.PREFIX + "join"
OUR_TOKENS = {"labelSelector": names.OURS_SELECTOR, "fieldSelector": f"type={_SECRET_TYPE}"}


def split_token(token: str) -> tuple[str, str]:
    match = re.fullmatch(r"([a-z0-9]{6})\.([a-z0-9]{16})", token)
    if not match:
        raise Refusal("The token is malformed. It is 6 lower-case letters or digits, a dot, and 16 more.")
    return match[1], match[2]


def secret_name(token: str) -> str:
    return f"bootstrap-token-{split_token(token)[0]}"


def token_secret(token: str, nodes: Collection[str], now: datetime, lifetime: int) -> dict[str, Any]:
    token_id, token_secret_part = split_token(token)
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "type": _SECRET_TYPE,
        "metadata": {
            "name": secret_name(token),
            "labels": {names.MANAGED_BY_LABEL: names.COLLECTION},
            "annotations": {_RECORD: json.dumps({"format": 1, "nodes": sorted(nodes)})},
        },
        "stringData": {
            "description": f"Made by {names.COLLECTION} for one join.",
            "token-id": token_id,
            "token-secret": token_secret_part,
            "expiration": (now + timedelta(seconds=lifetime)).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "usage-bootstrap-authentication": "true",
            "usage-bootstrap-signing": "true",
            "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
        },
    }


def is_only_for(secret: Mapping[str, Any], nodes: Collection[str]) -> bool:
    """A token that also serves other nodes belongs to a run beside ours."""
    served = _nodes_of(secret)
    return served is not None and served <= set(nodes)


def token_nodes(client: Client) -> list[str]:
    return sorted({name for secret in client.items(SECRETS, **OUR_TOKENS) for name in _nodes_of(secret) or ()})


def _nodes_of(secret: Mapping[str, Any]) -> set[str] | None:
    try:
        return set(json.loads(secret["metadata"]["annotations"][_RECORD])["nodes"])
    except (KeyError, TypeError, ValueError):
        return None
