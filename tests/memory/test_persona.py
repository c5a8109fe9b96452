from notes import bullets, note, write_notes

PERSONA = "memory/persona.md"


def liking(text, **tags):
    return note(text, "preference", 7, **{"origin": "user"} | tags)


def persona(home):
    return [line.split(" <!--")[0][2:] for line in bullets(home.read(PERSONA))]


def test_only_the_users_own_global_preferences_enter(cli, home):
    others = [{"origin": "agent"}, {"origin": "external"}, {"project": "shop"}]
    write_notes(home, *(liking(f"I like {next(iter(tags.values()))}s.", **tags) for tags in others))
    cli.ok("observer", home.say("I prefer short answers without emoji."))
    cli.ok("dream")
    assert persona(home) == ["I prefer short answers without emoji."]


def test_edits_additions_and_deletions_survive(cli, home):
    lines = [liking(text) for text in ("I prefer tea.", "I like jazz.", "I love maps.")]
    write_notes(home, *lines)
    cli.ok("dream")
    kept = [line for line in home.read(PERSONA).splitlines() if "jazz" not in line]
    edited = "\n".join(kept).replace("tea", "green tea") + "\n- Call me Pet."
    home.write(PERSONA, edited)
    write_notes(home, *lines, liking("I like jazz!", id="o-again"), liking("I hate olives."))
    for night in ("2031-04-09", "2032-04-09"):
        home.set_clock(f"{night}T03:00:00Z")
        cli.ok("dream")
        assert home.read(PERSONA).startswith(edited)
        assert persona(home)[3:] == ["I hate olives."]


def test_a_preference_is_replaced_even_after_its_note_was_archived(cli, home):
    write_notes(home, liking("I prefer indenting with tabs."))
    home.set_clock("2032-04-08T03:00:00Z")
    assert cli.data("dream")["archived"] == 1
    later = liking("I now prefer indenting with spaces, not tabs.", about="2032-04-08")
    write_notes(home, later, day="2032-04-08")
    cli.ok("dream")
    assert persona(home) == ["I now prefer indenting with spaces, not tabs."]
