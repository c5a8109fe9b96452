from promises import offered, recorded


def test_all_that_was_ever_offered_is_still_there():
    assert sorted(recorded() - offered()) == [], "programs rely on these; keep them working"
