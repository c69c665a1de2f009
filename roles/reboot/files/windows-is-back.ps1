# WinRM answers before servicing is over, and Windows may restart a second time. It creates this key when it shows the
# logon screen, which is after the updates.
$null = Get-Item -LiteralPath 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon\AutoLogonChecked' -ErrorAction Stop
$servicing = 'HKLM:\SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing'
$state = Get-ItemProperty -LiteralPath "$servicing\Interface" -ErrorAction SilentlyContinue
if ($state.ServicingInProgress -gt 1) { throw 'Windows is still at work on the updates.' }

# After three minutes, a pending restart is left to the next round, and a stopped service to the health gate.
$system = Get-CimInstance -ClassName Win32_OperatingSystem
if (($system.LocalDateTime - $system.LastBootUpTime).TotalSeconds -lt 180) {
    if (Test-Path -LiteralPath "$servicing\RebootPending") { throw 'A restart is still pending.' }
    $stopped = @(Get-Service -Name containerd, kubelet -ErrorAction Stop | Where-Object { "$($_.Status)" -ne 'Running' })
    if ($stopped) { throw "The $($stopped[0].Name) service is not running yet." }
}
