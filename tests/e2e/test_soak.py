from tests.e2e.soak import soak


def test_results_stay_right_while_processes_are_killed(tmp_path):
    tally = soak(tmp_path, kills=40, seed=1)
    assert all(tally[name] for name in ("worker", "server", "redis", "TIER_COMPILED"))
