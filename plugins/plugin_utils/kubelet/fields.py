"""The fields of a KubeletConfiguration, as of 1.34. Only a kubelet says which it has: nothing is refused by these."""

from __future__ import annotations

# A zero in one of these is the same as no value, and kubeadm leaves it out.
_PLAIN = """
    address allowedUnsafeSysctls authentication authorization cgroupDriver cgroupRoot clusterDNS clusterDomain
    configMapAndSecretChangeDetectionStrategy containerLogMaxSize containerRuntimeEndpoint contentType cpuManagerPolicy
    cpuManagerPolicyOptions cpuManagerReconcilePeriod crashLoopBackOff enableContentionProfiling eventBurst evictionHard
    evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod evictionSoft
    evictionSoftGracePeriod featureGates fileCheckFrequency hairpinMode healthzBindAddress httpCheckFrequency
    imageMaximumGCAge imageMinimumGCAge imagePullCredentialsVerificationPolicy imageServiceEndpoint
    kernelMemcgNotification kubeAPIBurst kubeReserved kubeReservedCgroup kubeletCgroups logging maxOpenFiles maxPods
    memoryManagerPolicy memorySwap nodeLeaseDurationSeconds nodeStatusReportFrequency nodeStatusUpdateFrequency podCIDR
    podLogsDir podsPerCore port preloadedImagesVerificationAllowlist protectKernelDefaults providerID qosReserved
    readOnlyPort registerWithTaints registryBurst reservedMemory reservedSystemCPUs rotateCertificates runOnce
    runtimeRequestTimeout serverTLSBootstrap showHiddenMetricsForVersion shutdownGracePeriod
    shutdownGracePeriodByPodPriority shutdownGracePeriodCriticalPods staticPodPath staticPodURL staticPodURLHeader
    streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup tlsCertFile
    tlsCipherSuites tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions
    topologyManagerScope volumePluginDir volumeStatsAggPeriod
"""
_OPTIONAL = """
    cgroupsPerQOS containerLogMaxFiles containerLogMaxWorkers containerLogMonitorInterval cpuCFSQuota cpuCFSQuotaPeriod
    enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers enableProfilingHandler enableServer
    enableSystemLogHandler enableSystemLogQuery enforceNodeAllocatable eventRecordQPS failCgroupV1 failSwapOn
    healthzPort imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIQPS
    localStorageCapacityIsolation makeIPTablesUtilChains maxParallelImagePulls memoryThrottlingFactor
    mergeDefaultEvictionSettings nodeStatusMaxImages oomScoreAdj podPidsLimit registerNode registryPullQPS resolvConf
    seccompDefault serializeImagePulls singleProcessOOMKill tracing userNamespaces
"""
PLAIN = frozenset(_PLAIN.split())
NAMES = PLAIN | frozenset(_OPTIONAL.split())
# The kubelet's own, for the settings that an inventory often spells out or that are compared by their effect.
DEFAULTS = {
    "maxPods": 110,
    "cgroupDriver": "cgroupfs",
    "cgroupRoot": "/",
    "cgroupsPerQOS": True,
    "failSwapOn": True,
    "cpuManagerPolicy": "none",
    "memoryManagerPolicy": "None",
    "--root-dir": "/var/lib/kubelet",
    "--cert-dir": "/var/lib/kubelet/pki",
}
_BY_FLAG = {
    **{name.lower(): name for name in NAMES},
    "imagegchighthreshold": "imageGCHighThresholdPercent",
    "imagegclowthreshold": "imageGCLowThresholdPercent",
    "podmanifestpath": "staticPodPath",
    "podmaxpids": "podPidsLimit",
    "reservedcpus": "reservedSystemCPUs",
    "rotateservercertificates": "serverTLSBootstrap",
}


def field_of(flag: str) -> str | None:
    """The field that a flag overrides."""
    return _BY_FLAG.get(flag.replace("-", ""))
