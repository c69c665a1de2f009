# Runs native programs. Process is used rather than the call operator, because 5.1 mangles quoted
# arguments and turns a program's warnings into errors.

$ErrorActionPreference = 'Stop'

function Start-Program($Step) {
    $info = New-Object -TypeName Diagnostics.ProcessStartInfo
    $info.FileName = $Step.path
    $info.Arguments = $Step.arguments
    # kubeadm's paths have no drive letter, so they follow the working folder's.
    $info.WorkingDirectory = 'C:\'
    $info.UseShellExecute = $false
    $info.RedirectStandardOutput = $true
    $info.RedirectStandardError = $true
    if ($Step.search_first) { $info.EnvironmentVariables['Path'] = "$($Step.search_first);$env:Path" }
    foreach ($variable in $Step.environment) { $info.EnvironmentVariables[$variable.name] = $variable.value }
    [Diagnostics.Process]::Start($info)
}

# Another thread may be writing. ToArray could then fail, and a length that was read first stays valid.
function Get-Printed($Process, $Buffer) {
    $length = [int]$Buffer.Length
    $Process.StandardOutput.CurrentEncoding.GetString($Buffer.GetBuffer(), 0, $length)
}

# kubeadm would wait minutes for a service that has already exited. Until kubeadm says that it has started
# the service, which takes a busy host a while, Stopped means nothing.
function Wait-Program($Step, $Process, $Buffer) {
    $running = [Diagnostics.Stopwatch]::StartNew()
    $stoppedFor = 0
    while (-not $Process.WaitForExit(500)) {
        if ($running.Elapsed.TotalSeconds -gt $Step.timeout) { return "It did not end within $($Step.timeout) s." }
        if ($Step.starts_service -and (Get-Printed $Process $Buffer).Contains($Step.starts_service.after_printing)) {
            $isStopped = "$((Get-Service -Name $Step.starts_service.name).Status)" -eq 'Stopped'
            $stoppedFor = if ($isStopped) { $stoppedFor + 0.5 } else { 0 }
            if ($stoppedFor -ge 4) { return "The $($Step.starts_service.name) service does not stay running." }
        }
    }
}

function Invoke-Program($Step) {
    $buffer = New-Object -TypeName IO.MemoryStream
    $process = Start-Program $Step
    try {
        $copying = $process.StandardOutput.BaseStream.CopyToAsync($buffer)
        $stderr = $process.StandardError.ReadToEndAsync()
        $trouble = Wait-Program $Step $process $buffer
    }
    finally { if (-not $process.HasExited) { $process.Kill() } }
    $process.WaitForExit()
    $copying.Wait()
    $stdout = Get-Printed $process $buffer
    if (-not $trouble -and $process.ExitCode -ne 0) { $trouble = "It ended with exit code $($process.ExitCode)." }
    if ($trouble) {
        $said = if ($stderr.Result.Trim()) { $stderr.Result } else { $stdout }
        throw ((@($trouble) + @($said.Trim() -split '\r?\n' | Select-Object -Last 12)) -join "`n")
    }
    foreach ($text in $Step.must_print) {
        if (-not $stdout.Contains($text)) { throw "Its answer does not mention $text." }
    }
    if ($Step.must_not_say) {
        $objections = @([regex]::Matches($stderr.Result, $Step.must_not_say) | ForEach-Object { $_.Groups[1].Value })
        if ($objections) { throw "It does not know: $($objections -join ', ')." }
    }
    $stdout
}

function Test-Program($Step) {
    try { $null = Invoke-Program $Step } catch { return $false }
    $true
}

# The program is meant to give up, so only its words count. Its help lets the controller name what was meant.
function Invoke-Trial($Step) {
    $process = Start-Program $Step
    try {
        $null = $process.StandardOutput.ReadToEndAsync()
        $stderr = $process.StandardError.ReadToEndAsync()
        $null = $process.WaitForExit($Step.timeout * 1000)
    }
    finally { if (-not $process.HasExited) { $process.Kill() } }
    $said = $stderr.Result
    if (-not $said.Contains($Step.must_say) -or $said -cmatch $Step.must_not_say) {
        throw "$said`f$(Invoke-Program $Step.help)"
    }
}

Export-ModuleMember -Function Invoke-Program, Invoke-Trial, Test-Program
