from tests.chaos import campaign


def test_a_short_campaign_loses_nothing(service, mattermost, postgres):
    verdict = campaign.run(
        service, mattermost, postgres, seed=0, events=3000, seconds=45, faults=(*campaign.QUICK_FAULTS, "kill_deliver")
    )
    # How fast it recovers is for `make chaos` to measure, on a machine that is not running other tests.
    assert set(campaign.failures(verdict)) <= {"slowest_recovery"}, verdict
    assert (verdict["sent"], verdict["spooled"] > 0) == (3000, True)
