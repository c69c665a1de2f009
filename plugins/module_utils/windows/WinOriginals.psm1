# Reads how the services of a node that was built by hand are set up.

$ErrorActionPreference = 'Stop'

function ConvertTo-Base64([string]$Text) { [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($Text)) }

# Any of it may hold a password, which must not be legible in a connection's log.
function Read-Original($Query) {
    $found = @{ files = @{}; nssm = @{}; drop_ins = @(); printed_defaults = '' }
    foreach ($path in @($Query.files).Where({ [IO.File]::Exists($_) })) {
        $found.files[$path] = ConvertTo-Base64 ([IO.File]::ReadAllText($path))
    }
    if (Test-Path -LiteralPath $Query.nssm_key) {
        $values = Get-ItemProperty -LiteralPath $Query.nssm_key
        foreach ($name in $Query.nssm_values) { $found.nssm[$name] = ConvertTo-Base64 (@($values.$name) -join "`n") }
    }
    if ([IO.Directory]::Exists($Query.drop_ins)) { $found.drop_ins = @(Get-EntryName $Query.drop_ins) }
    if ($Query.print_defaults) { $found.printed_defaults = [string](Invoke-Program $Query.print_defaults) }
    $found
}

Export-ModuleMember -Function Read-Original
