# Reads what only the status report and a restart need of a host.

$ErrorActionPreference = 'Stop'

function Read-Endpoint([string]$HnsState) {
    # Asking would start the service, and a stopped one has no endpoints.
    if ($HnsState -ne 'Running') { return }
    foreach ($endpoint in @(Get-HnsEndpoint)) {
        @{ address = [string]$endpoint.IPAddress; network = [string]$endpoint.VirtualNetwork }
    }
}

function Read-Encryption([string]$Drive) {
    # The cmdlet comes with the BitLocker feature, which a server lacks until someone adds it.
    if (-not (Get-Command -Name Get-BitLockerVolume -ErrorAction SilentlyContinue)) { return $null }
    try { $volume = Get-BitLockerVolume -MountPoint $Drive } catch { return @{ error = $_.Exception.GetBaseException().Message } }
    $protectors = @(foreach ($protector in $volume.KeyProtector) { "$($protector.KeyProtectorType)" })
    @{ volume = "$($volume.VolumeStatus)"; protection = "$($volume.ProtectionStatus)"; protectors = $protectors }
}

function Read-HostStatus($Query, [string]$HnsState) {
    # The counter that the kubelet reports. The time of the last boot moves when the clock is set.
    $prefetch = 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters'
    $status = @{
        boot_id = [string](Get-ItemProperty -LiteralPath $prefetch -ErrorAction SilentlyContinue).BootId
        registry_keys = @($Query.registry_keys | Where-Object { Test-Path -LiteralPath $_ } | ForEach-Object { [string]$_ })
        encryption = Read-Encryption $Query.drive
    }
    # A broken HNS is one of the things to report, and must not hide the rest.
    try { $status.endpoints = @(Read-Endpoint $HnsState) } catch { $status.endpoints_error = $_.Exception.GetBaseException().Message }
    $status
}

Export-ModuleMember -Function Read-HostStatus
