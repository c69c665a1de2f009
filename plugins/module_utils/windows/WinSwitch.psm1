# Makes the virtual switch on a chosen adapter. Windows has no cmdlet that creates an HNS network.

$ErrorActionPreference = 'Stop'

# The adapter restarts, so the connection may drop here.
function New-VirtualSwitch($Step) {
    if (-not (Get-HnsNetwork | Where-Object { $_.Name -eq $Step.name })) {
        $hns = Add-Type -Namespace MixedFleet -Name HostNetwork -PassThru -MemberDefinition @'
[DllImport("vmcompute.dll", CharSet = CharSet.Unicode, ExactSpelling = true)]
public static extern int HNSCall(string method, string path, string request, out string response);
'@
        $response = ''
        $result = $hns::HNSCall('POST', '/networks', $Step.request, [ref]$response)
        if ($result -ne 0) { throw ('HNSCall ended with 0x{0:X8}.' -f $result) }
        $answer = ConvertFrom-Json -InputObject $response
        if (-not $answer.Success) { throw "HNS refused the network: $($answer.Error)" }
    }
    for ($second = 0; $second -lt 60; $second++) {
        $held = Get-NetIPAddress -AddressFamily IPv4 | Where-Object { $_.IPAddress -eq $Step.address }
        if ("$($held.AddressState)" -eq 'Preferred' -and $held.InterfaceAlias -like 'vEthernet*') { return }
        Start-Sleep -Seconds 1
    }
    throw "The address $($Step.address) did not move to the new switch within 60 s."
}

Export-ModuleMember -Function New-VirtualSwitch
