"""BitLocker, which a host has only while one of its faults is set."""

from __future__ import annotations

from tests.lab.windows.system import faults
from tests.lab.windows.system.store import Document


def is_installed() -> bool:
    """Tell whether the host has the feature, and so its cmdlets."""
    return any(map(faults.is_on, ("bitlocker-on", "bitlocker-pin", "bitlocker-suspended")))


def volumes() -> list[Document]:
    """Describe drive C:. A suspended volume stays encrypted, but its key lies beside it."""
    return [
        {
            "MountPoint": "C:",
            "VolumeType": "OperatingSystem",
            "VolumeStatus": "FullyEncrypted",
            "EncryptionPercentage": 100,
            "ProtectionStatus": "Off" if faults.is_on("bitlocker-suspended") else "On",
            "LockStatus": "Unlocked",
            "KeyProtector": [
                {"KeyProtectorType": "TpmPin" if faults.is_on("bitlocker-pin") else "Tpm"},
                {"KeyProtectorType": "RecoveryPassword"},
            ],
        }
    ]
