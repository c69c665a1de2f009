# Reads and changes the settings of Windows that a node needs.

$ErrorActionPreference = 'Stop'

function Read-RegistryValue($Values) {
    $found = @{}
    foreach ($value in $Values) {
        $key = Get-ItemProperty -LiteralPath $value.path -ErrorAction SilentlyContinue
        if ($key -and $null -ne $key.($value.name)) { $found[$value.name] = $key.($value.name) -as [long] }
    }
    $found
}

function Set-RegistryValue($Step) {
    # -Force makes the parents too, but would empty a key that exists.
    if (-not (Test-Path -LiteralPath $Step.path)) { $null = New-Item -Path $Step.path -Force }
    Set-ItemProperty -LiteralPath $Step.path -Name $Step.name -Value $Step.value -Type DWord
}

function Remove-RegistryValue($Step) {
    if ((Read-RegistryValue $Step).Count) { Remove-ItemProperty -LiteralPath $Step.path -Name $Step.name }
}

# Every template shows the host's one range.
function Read-DynamicPort {
    $setting = Get-NetTCPSetting -SettingName Internet
    @{ first = [int]$setting.DynamicPortRangeStartPort; count = [int]$setting.DynamicPortRangeNumberOfPorts }
}

Export-ModuleMember -Function Read-RegistryValue, Set-RegistryValue, Remove-RegistryValue, Read-DynamicPort
