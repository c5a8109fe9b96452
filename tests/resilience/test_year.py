from pathlib import Path


def test_months_of_use_stay_small_and_lose_nothing(cli, home, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.year import simulate

    home.configure(dream={"token_target": 600})

    def run(now, args, input):
        home.set_clock(now.isoformat())
        return cli.ok(*args, input=input)

    year = simulate(run, home.root, days=200, per_day=14, step=20)
    assert 500 < year.peak_tokens <= 600
    assert (year.nights_with_a_rule_or_goal_missing, year.lost) == (0, 0)
    assert year.rules_and_goals_in_context == len(year.lasting) > 0
    assert year.recalled == year.archived > 30
