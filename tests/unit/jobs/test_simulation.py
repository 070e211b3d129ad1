from tests.support.job_simulation import WEEKS, simulate


def test_thirty_jobs_give_under_one_false_warning_a_week_and_nine_faults_in_ten_are_found():
    figures = simulate(seed=1)
    assert len(figures.false_warnings) < WEEKS, figures.false_warnings
    assert figures.found >= 9 * len(figures.missed), figures.missed
    assert figures.found > 30
