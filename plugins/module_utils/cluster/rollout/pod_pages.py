"""Shortens a page of pods before it is parsed. A drain needs a tenth of a healthy pod's text, and most are healthy.

Each mark is a key followed by a bracket, in the API server's compact layout. Neither a string, whose quotes are
escaped, nor a map of strings such as labels can hold one. A pod that does not look as expected is kept whole.
"""

from __future__ import annotations

import re

from ..list_pages import without_managed_fields

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_NEXT_POD = '}},{"metadata":{'
_RUNNING = re.compile(r'(?:"observedGeneration":[0-9]+,)?"phase":"Running"')
_READY = re.compile(r'\{"type":"Ready",(?:"observedGeneration":[0-9]+,)?"status":"True"')
_NODE_NAME = '"nodeName":"'
# A container's probe has a key of the same name, but no dnsPolicy after it.
_GRACE_PERIOD = re.compile(r',"terminationGracePeriodSeconds":[0-9]+(?=,"(?:activeDeadlineSeconds|dnsPolicy)":)')
_HOLDS_DATA = re.compile(r'"(?:emptyDir|secret|persistentVolumeClaim|hostPath)":\{')
_HEALTHY = '},"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]'


def shorten_healthy_pods(page: str) -> str:
    """Of a pod that is running and ready, keeps its metadata, node and grace period, and volumes if any holds data."""
    # The last one ends with the end of the page.
    *pods, last = page.split(_NEXT_POD)
    return _NEXT_POD.join([*(_shortened(pod) or without_managed_fields(pod) for pod in pods), last])


def _shortened(pod: str) -> str | None:
    managed_fields = pod.find(',"managedFields":[{')
    spec = pod.find('},"spec":{', managed_fields)
    containers = pod.find('"containers":[{', spec)
    status = pod.find('},"status":{', containers)
    if not 0 < managed_fields < spec < containers < status or not pod.endswith("}]", 0, spec):
        return None
    # A selector may have the key nodeName too.
    if pod.count(_NODE_NAME, containers, status) != 1 or pod.find('"volumes":[{', containers, status) >= 0:
        return None
    if not (_RUNNING.match(pod, status + len('},"status":{')) and _READY.search(pod, status)):
        return None
    grace_period = _GRACE_PERIOD.match(pod, pod.rfind(',"terminationGracePeriodSeconds":', containers, status))
    # That protection may count from the start time, which is in the status.
    if not grace_period or pod.find(DO_NOT_DISRUPT, 0, managed_fields) >= 0:
        return None
    start = pod.index(_NODE_NAME, containers)
    node = pod[start : pod.index('"', start + len(_NODE_NAME)) + 1]
    volumes = pod[spec:containers] if _HOLDS_DATA.search(pod, spec, containers) else '},"spec":{'
    return "".join((pod[:managed_fields], volumes, node, grace_period[0], _HEALTHY))
