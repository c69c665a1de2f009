import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.action import WindowsAction
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.connection.remote import ContactLost

CUT = ContactLost("('Connection aborted.', RemoteDisconnected('Remote end closed connection without response'))")
DOWN = ContactLost("Failed to establish a new connection: [Errno 113] No route to host")


class Reader(WindowsAction):
    def __init__(self, *answers):
        self._call, self._connection, self.progress = MagicMock(side_effect=answers), MagicMock(), MagicMock()

    def act(self):
        return self.read()


def test_reading_that_a_killed_runs_virtual_switch_cut_off_is_made_again(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    assert Reader(CUT, DOWN, SimpleNamespace(facts="facts")).act() == "facts"


def test_host_that_never_answered_is_not_waited_for():
    with pytest.raises(ContactLost, match="No route"):
        Reader(DOWN, SimpleNamespace(facts="facts")).act()


def test_a_session_that_a_timeout_spoiled_names_the_setting_to_raise():
    assert "ansible_winrm_read_timeout_sec" in str(ContactLost("Bad HTTP response returned from server. Code 400"))
    assert "ansible_winrm_read_timeout_sec" not in str(DOWN)
