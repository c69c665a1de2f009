"""The product's own client, for the real API server."""

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.kubectl_proxy import KubectlProxy


def client_of(api, before=lambda request: None, patience=120):
    """`before` is called with each request that is about to be sent."""

    class Observed(KubectlProxy):
        def send(self, request):
            before(request)
            return super().send(request)

    return Client(Observed(api.kubectl_command), patience)
