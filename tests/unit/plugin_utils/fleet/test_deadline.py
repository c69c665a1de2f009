from datetime import datetime

import pytest
import yaml
from ansible import context

from plugins.module_utils.errors import Refusal
from plugins.module_utils.settings import read_settings
from plugins.plugin_utils.fleet.deadline import WindowSettings, stamp
from plugins.plugin_utils.playbook.extra_vars import cut_values


def end_of(written, started="2027-01-03T22:00:00Z"):
    given = read_settings(WindowSettings, yaml.safe_load(f"kube_stop_after: {written}")).kube_stop_after
    return stamp(given.moment(datetime.fromisoformat(started).timestamp()))[5:-4]


@pytest.mark.parametrize(
    ("written", "end"),
    [
        ("1h30m", "01-03 23:30:00"),
        ("'90'", "01-03 22:01:30"),
        ("45", "01-03 22:00:45"),
        ("2027-01-04T06:00:00+01:00", "01-04 05:00:00"),
        ("2027-01-04 06:00:00.5 -5", "01-04 11:00:00"),
        ("2027-01-04T06:00Z", "01-04 06:00:00"),
        ("2027-01-04 06:00 UTC", "01-04 06:00:00"),
        ("2027-07-04T06:00 Europe/Berlin", "07-04 04:00:00"),
        ("6:00+0530", "01-04 00:30:00"),
        ("06:00-03", "01-04 09:00:00"),
        # The nearest such time, which is then refused as past.
        ("21:55Z", "01-03 21:55:00"),
        # The clocks skip the first, and show the second twice.
        ("2027-03-28T02:30 Europe/Berlin", "03-28 00:30:00"),
        ("2027-10-31T02:30 Europe/Berlin", "10-31 00:30:00"),
    ],
)
def test_durations_and_times_are_read_as_yaml_hands_them_over(written, end):
    assert end_of(written) == end


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ("18:00", "what YAML makes of a time"),
        ("'18:00'", "has no zone"),
        ("2027-01-04 06:00:00", "has no zone"),
        ("06:00 CET", "no such time or zone"),
        ("06:00 Europe/Atlantis", "no such time or zone"),
        ("25:00Z", "no such time or zone"),
        ("06:00+25:00", "no such time or zone"),
        ("'2027-02-30T06:00Z'", "no such time or zone"),
        *(
            (written, "Write a duration")
            for written in ("2027-01-04", "0", "-5m", "1.5h", "true", "[2h]", "'20270104'")
        ),
    ],
)
def test_what_could_be_misread_is_refused(written, problem):
    with pytest.raises(Refusal, match=f"kube_stop_after is .*{problem}"):
        end_of(written)


def test_a_value_that_the_command_line_has_split_is_refused(monkeypatch):
    options = (
        "kube_stop_after=1h 30m",
        "node=a b",
        '{"kube_stop_after": "06:00 UTC"}',
        "kube_stop_after='6:00 Z'  a=b c",
    )
    monkeypatch.setattr(context, "CLIARGS", {"extra_vars": options})
    (problem,) = cut_values("kube_stop_after")
    assert problem.startswith("kube_stop_after is only '1h', since -e splits at spaces.")
