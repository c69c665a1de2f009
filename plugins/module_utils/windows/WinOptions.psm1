# Reads what Hyper-V isolation and gMSA need of a host.

$ErrorActionPreference = 'Stop'

function Read-Virtualization {
    $processor = @(Get-CimInstance -ClassName Win32_Processor)[0]
    $guard = Get-CimInstance -Namespace 'root\Microsoft\Windows\DeviceGuard' -ClassName Win32_DeviceGuard -ErrorAction SilentlyContinue
    @{
        extensions = [bool]$processor.VMMonitorModeExtensions
        enabled_in_firmware = [bool]$processor.VirtualizationFirmwareEnabled
        address_translation = [bool]$processor.SecondLevelAddressTranslationExtensions
        security_status = [int]$guard.VirtualizationBasedSecurityStatus
    }
}

function Test-Account([string]$Name) {
    try { @{ is_usable = [bool](Test-ADServiceAccount -Identity $Name -ErrorAction Stop -WarningAction SilentlyContinue) } }
    catch { @{ error = $_.Exception.Message; is_unknown = "$($_.CategoryInfo.Category)" -eq 'ObjectNotFound' } }
}

function Read-Directory([string[]]$Accounts) {
    $computer = Get-CimInstance -ClassName Win32_ComputerSystem
    $found = @{ domain = $null; accounts = @{} }
    if ($computer.PartOfDomain) {
        $found.domain = [string]$computer.Domain
        if (Get-Command -Name Test-ADServiceAccount -ErrorAction SilentlyContinue) {
            foreach ($name in $Accounts) { $found.accounts[$name] = Test-Account $name }
        }
    }
    $found
}

Export-ModuleMember -Function Read-Virtualization, Read-Directory
