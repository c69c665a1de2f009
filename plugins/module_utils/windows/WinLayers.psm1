# Deletes image layers. Their files belong to TrustedInstaller, and only the Host Compute Service can remove them.

$ErrorActionPreference = 'Stop'

function Remove-Layer($Step) {
    if (-not [IO.Directory]::Exists($Step.path)) { return }
    # A layer rests on those with lower numbers. containerd renames one to rm-NUMBER when it begins to delete it.
    $names = @(Get-EntryName $Step.path | Where-Object { $_ -match '^(rm-)?[0-9]+$' } |
            Sort-Object -Descending -Property { $_ -like 'rm-*' }, { [long]($_ -replace 'rm-') })
    if (-not $names) { return }
    $storage = Add-Type -Namespace MixedFleet -Name ComputeStorage -PassThru -MemberDefinition @'
[DllImport("ComputeStorage.dll", CharSet = CharSet.Unicode, ExactSpelling = true)]
public static extern int HcsDestroyLayer(string layerPath);
'@
    foreach ($name in $names) {
        $result = $storage::HcsDestroyLayer("$($Step.path)\$name")
        if ($result -ne 0) { throw ('HcsDestroyLayer ended with 0x{0:X8} for the layer {1}.' -f $result, $name) }
    }
}

Export-ModuleMember -Function Remove-Layer
