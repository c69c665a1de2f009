"""A gMSA credential spec, as New-CredentialSpec writes one."""


def credspec(account: str = "WebApp", domain: str = "corp.example") -> dict[str, object]:
    short = domain.partition(".")[0].upper()
    return {
        "CmsPlugins": ["ActiveDirectory"],
        "DomainJoinConfig": {
            "Sid": "S-1-5-21-1000000001-1000000002-1000000003",
            "MachineAccountName": account,
            "Guid": "6f1d2c3b-0a4e-4b7f-9c58-2d3e4f5a6b7c",
            "DnsTreeName": domain,
            "DnsName": domain,
            "NetBiosName": short,
        },
        "ActiveDirectoryConfig": {
            "GroupManagedServiceAccounts": [{"Name": account, "Scope": scope} for scope in (domain, short)]
        },
    }
