#!powershell
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# It takes no lock, since logs are wanted most while another run is stuck.
#Requires -Module Ansible.ModuleUtils.Legacy
#AnsibleRequires -PowerShell ..module_utils.windows.WinReports

$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

function Read-End($Request, [string]$Name, $Stream) {
    $size = $Stream.Length
    $allowed = [Math]::Min([long]$size, [Math]::Min([long]$Request.file_bytes, [long]$Request.host_bytes))
    if ($size -and -not $allowed) { throw "the host's allowance is used up (kube_logs_host_mib)" }
    $Request.host_bytes -= $allowed
    $Stream.Position = $size - $allowed
    $bytes = New-Object -TypeName 'Byte[]' -ArgumentList $allowed
    for ($filled = 0; $filled -lt $allowed; $filled += $count) {
        $count = $Stream.Read($bytes, $filled, $allowed - $filled)
        if (-not $count) { break }
    }
    $packed = New-Object -TypeName IO.MemoryStream
    $packer = New-Object -TypeName IO.Compression.GZipStream -ArgumentList $packed, ([IO.Compression.CompressionMode]::Compress)
    $packer.Write($bytes, 0, $filled)
    $packer.Dispose()
    @{ name = $Name; content = [Convert]::ToBase64String($packed.ToArray()); skipped = $size - $allowed }
}

function Test-Like([string]$Name, $Patterns) { [bool]@($Patterns).Where({ $Name -like $_ }) }

function Find-File($Source, $Never) {
    $found = @(@{ path = $Source.root; name = $Source.name })
    foreach ($step in $Source.steps) {
        $found = @(foreach ($folder in $found.Where({ [IO.Directory]::Exists($_.path) })) {
                foreach ($entry in Get-ChildItem -LiteralPath $folder.path -Force) {
                    # A link could lead to a key.
                    if ($entry.Attributes -band [IO.FileAttributes]::ReparsePoint) { continue }
                    if ((Test-Like $entry.Name $step.patterns) -and -not (Test-Like $entry.Name $Never)) {
                        @{ path = "$($folder.path)\$($entry.Name)"; name = "$($folder.name)/$($entry.Name)"; time = $entry.LastWriteTimeUtc }
                    }
                }
            })
    }
    $found.Where({ [IO.File]::Exists($_.path) }) | Sort-Object -Property { $_.time } -Descending | Select-Object -First $Source.newest
}

function Read-File($Request, $Source) {
    $files = @(Find-File $Source $Request.never)
    if ($Source.expected -and -not $files) { throw "there is no such file in $($Source.root)" }
    foreach ($file in $files) {
        $stream = $null
        try {
            # Its program goes on writing, and may rotate it.
            $stream = [IO.File]::Open($file.path, 'Open', 'Read', 'ReadWrite, Delete')
            Read-End $Request $file.name $stream
        }
        catch { @{ name = $file.name; error = $_.Exception.GetBaseException().Message } }
        finally { if ($stream) { $stream.Dispose() } }
    }
}

function Read-Source($Request, $Source) {
    if ($Source.read -eq 'files') { return Read-File $Request $Source }
    $bytes = [Text.Encoding]::UTF8.GetBytes((ConvertTo-Json -InputObject @(Read-Report $Source) -Depth 20))
    (Read-End $Request $Source.name (New-Object -TypeName IO.MemoryStream -ArgumentList (, $bytes))) + @{ is_json = $true }
}

$params = Parse-Args $args -supports_check_mode $true
$encoded = Get-AnsibleParam -obj $params -name 'request' -type 'str' -failifempty $true
$request = ConvertFrom-Json -InputObject ([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($encoded)))

$items = foreach ($source in $request.sources) {
    try { Read-Source $request $source }
    catch { @{ name = $source.name; error = $_.Exception.GetBaseException().Message } }
}
Exit-Json @{ changed = $false; hostname = [string]$env:COMPUTERNAME; collected = @($items) }
