# Describes a host for a support archive. It changes nothing.

$ErrorActionPreference = 'Stop'

function Format-Time($Time) { $Time.ToUniversalTime().ToString('o') }

function Read-SystemReport {
    $system = Get-CimInstance -ClassName Win32_OperatingSystem
    $release = Get-ItemProperty -LiteralPath 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion'
    $current = 'HKLM:\SOFTWARE\Microsoft\Windows\CurrentVersion'
    @{
        caption = [string]$system.Caption
        build = "$($system.BuildNumber).$($release.UBR)"
        time = Format-Time $system.LocalDateTime
        booted = Format-Time $system.LastBootUpTime
        free_bytes = [long](Get-CimInstance -ClassName Win32_LogicalDisk -Filter "DeviceID='C:'").FreeSpace
        servicing_awaits_restart = Test-Path -LiteralPath "$current\Component Based Servicing\RebootPending"
        update_awaits_restart = Test-Path -LiteralPath "$current\WindowsUpdate\Auto Update\RebootRequired"
    }
}

function Read-EventLog($Source) {
    try { $events = @(Get-WinEvent -LogName $Source.log -MaxEvents $Source.newest) }
    catch {
        if ($_.FullyQualifiedErrorId -like 'NoMatchingEventsFound*') { return }
        throw
    }
    [Array]::Reverse($events)
    foreach ($entry in $events) {
        @{
            time = Format-Time $entry.TimeCreated
            provider = [string]$entry.ProviderName
            id = [int]$entry.Id
            level = [int]$entry.Level
            message = [string]$entry.Message
        }
    }
}

function Read-Report($Source) {
    # Asking would start the service.
    if ($Source.read -like 'hns_*' -and "$((Get-Service -Name hns -ErrorAction SilentlyContinue).Status)" -ne 'Running') {
        throw 'the Host Networking Service is not running'
    }
    switch ($Source.read) {
        'system' { Read-SystemReport }
        'services' {
            Get-CimInstance -ClassName Win32_Service | ForEach-Object {
                # Other programs' command lines are not ours to hand on.
                $command = if ($Source.commands_of -contains $_.Name) { [string]$_.PathName }
                @{ name = [string]$_.Name; state = [string]$_.State; start = [string]$_.StartMode; exit_code = [long]$_.ExitCode; command = "$command" }
            }
        }
        'addresses' { Get-NetIPAddress | ForEach-Object { "$($_.IPAddress)/$($_.PrefixLength) on $($_.InterfaceAlias), $($_.AddressState)" } }
        'routes' { Get-NetRoute | ForEach-Object { "$($_.DestinationPrefix) via $($_.NextHop) on $($_.InterfaceAlias), metric $($_.RouteMetric)" } }
        'hns_networks' { Get-HnsNetwork }
        'hns_endpoints' { Get-HnsEndpoint }
        'hns_policies' { Get-HnsPolicyList }
        'hns_namespaces' { Get-HnsNamespace }
        'events' { Read-EventLog $Source }
        default { throw "There is no report named '$($Source.read)'." }
    }
}

Export-ModuleMember -Function Read-Report
