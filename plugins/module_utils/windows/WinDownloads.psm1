# Fetches a file and verifies it.

$ErrorActionPreference = 'Stop'

function Get-Response($Step, [string]$Url) {
    $request = [Net.WebRequest]::Create($Url)
    $request.Timeout = 60000
    $request.ReadWriteTimeout = 60000
    if ($Step.authorization) { $request.Headers.Add('Authorization', $Step.authorization) }
    if ($Step.direct) { $request.Proxy = $null }
    if ($Step.proxy) {
        $proxy = New-Object -TypeName Net.WebProxy -ArgumentList ([string]$Step.proxy.url)
        if ($Step.proxy.user) {
            $proxy.Credentials = New-Object -TypeName Net.NetworkCredential -ArgumentList $Step.proxy.user, $Step.proxy.password
        }
        $request.Proxy = $proxy
    }
    try { $request.GetResponse() }
    catch { throw "$Url could not be fetched: $($_.Exception.GetBaseException().Message)" }
}

function Test-Download($Step) { (Get-Response $Step $Step.url).Dispose() }

function Save-Url($Step, [string]$Url, [string]$Path) {
    $response = Get-Response $Step $Url
    $file = $null
    try {
        $file = [IO.File]::Open($Path, 'Create', 'Write', 'None')
        $response.GetResponseStream().CopyTo($file)
    }
    finally {
        if ($file) { $file.Dispose() }
        $response.Dispose()
    }
}

# Projects publish either a bare hash, or a hash and a file name.
function Get-PublishedHash($Step) {
    Save-Url $Step $Step.checksum_url "$($Step.path).sha256"
    $published = [IO.File]::ReadAllText("$($Step.path).sha256")
    [IO.File]::Delete("$($Step.path).sha256")
    if ($published -notmatch '^\s*([0-9a-f]{64})(\s|$)') { throw "$($Step.checksum_url) holds no SHA-256." }
    $Matches[1]
}

function Save-Download($Step) {
    $expected = if ($Step.sha256) { $Step.sha256 } else { Get-PublishedHash $Step }
    if ($Step.source) { [IO.File]::Copy($Step.source, $Step.path, $true) } else { Save-Url $Step $Step.url $Step.path }
    $actual = (Get-FileHash -LiteralPath $Step.path -Algorithm SHA256).Hash.ToLowerInvariant()
    if ($actual -ne $expected) { throw "The file has the wrong checksum: its SHA-256 is $actual, not $expected." }
}

Export-ModuleMember -Function Save-Download, Test-Download
