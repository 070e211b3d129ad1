from tests.chaos import campaign
from tests.chaos.faults import QUICK_FAULTS
from tests.chaos.verdict import failures


def test_a_short_campaign_loses_nothing(service, mattermost, postgres):
    verdict = campaign.run(
        service, mattermost, postgres, seed=0, events=3000, seconds=45, faults=(*QUICK_FAULTS, "kill_deliver")
    )
    # How fast it recovers is for `make chaos` to measure, on a machine that is not running other tests.
    assert set(failures(verdict)) <= {"slowest_recovery"}, str(verdict)
    assert verdict["sent"] == 3000
    # On a busy machine the producers may have ended before Redis is killed.
    assert verdict["spooled"] > 0 or not verdict["every_fault_met_the_load"]
