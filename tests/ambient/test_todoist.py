import threading

import pytest
from loopback import Answer
from sensor_helpers import everything_written, failed_sweep, install, source, sweep, types, values

from total_recall.ambient.sensors.todoist import query_tasks

TOKEN = "0123456789abcdef"


def task(id, due, **fields):
    return {"id": id, "content": f"Task {id}", "priority": 4, "due": due and {"date": due}} | fields


def page(*tasks, cursor=None):
    return {"results": tasks, "next_cursor": cursor}


@pytest.fixture
def todoist(home, serve):
    server = serve()
    home.configure(
        connectors={"todoist": {"enabled": True, "token": TOKEN, "base_url": server.url}}
    )
    return server


def test_every_page_is_read_in_the_users_zone(cli, home, todoist):
    home.configure(profile={"timezone": "Europe/Berlin"})
    todoist.script(
        page(
            task("late", "2031-04-01"), task("today", "2031-04-08"), task("none", None), cursor="c"
        ),
        page(
            task("floating", "2031-04-08T11:00:00"),
            task("fixed", "2031-04-08T11:00:00Z"),
            task("tomorrow", "2031-04-08T22:30:00Z"),
            task("deadline", "2031-05-01", deadline={"date": "2031-04-08"}),
            task("closed", "2031-04-01", checked=True),
        ),
    )
    events = sweep(cli)
    assert [(each["payload"]["due"], each["type"], each["importance"]) for each in events] == [
        ("2031-04-01", "task_overdue", 0.85),
        ("2031-04-08", "task_due_today", 0.65),
        ("2031-04-08T09:00:00Z", "task_overdue", 0.85),
        ("2031-04-08T11:00:00Z", "task_due_today", 0.65),
        ("2031-04-08", "task_due_today", 0.65),
    ]
    assert todoist.requests[1].path == "/tasks?limit=200&cursor=c"
    assert todoist.requests[1].headers["authorization"] == f"Bearer {TOKEN}"


def test_the_life_of_a_recurring_task(cli, home, todoist):
    rounds = []
    for today, due in [(8, 8), (8, 8), (9, 8), (10, 8), (10, 15), (15, 15), (16, 16), (16, None)]:
        home.set_clock(f"2031-04-{today:02}T09:00:00Z")
        todoist.script(page(task("7", f"2031-04-{due:02}")) if due else page())
        rounds.append(sweep(cli))
    due, overdue, done = ["task_due_today"], ["task_overdue"], ["task_done"]
    assert list(map(types, rounds)) == [due, [], overdue, [], done, due, due, done]
    assert {key for events in rounds for key in values(events, "key")} == {"todo-7"}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer({}, 401), "Todoist answered 401 Unauthorized; check the token"),
        (Answer({}, 502), "Todoist answered 502"),
        ("<html>Maintenance</html>", "got a web page in place of a list of tasks"),
    ],
)
def test_a_failed_page_closes_no_task(cli, home, todoist, answer, message):
    todoist.script(page(task("7", "2031-04-01")), page(cursor="c"), answer)
    sweep(cli)
    error, events = failed_sweep(cli)
    assert (message in error, events) == (True, [])
    assert TOKEN not in everything_written(home)


def test_retry_after_is_honoured_across_sweeps(cli, home, todoist):
    todoist.script(Answer({}, 429, {"Retry-After": 1800}), page(task("7", "2031-04-01")))
    assert "429" in failed_sweep(cli)[0]
    assert "todoist asked not to be polled before 2031-04-08T09:45:00Z" in cli.ok("sensor-sweep")
    assert len(todoist.requests) == 1
    home.set_clock("2031-04-08T09:45:00Z")
    assert len(sweep(cli)) == 1


def test_a_connector_that_is_stuck_does_not_keep_the_process(cli, home, todoist):
    released = threading.Event()
    todoist.script(lambda _: released.wait(60) and page())
    home.configure(connectors={"timeout_seconds": 0.5})
    process = cli.start("sensor-sweep")
    complaints = process.communicate(timeout=50)[1]
    released.set()
    assert process.returncode == 1
    assert "error: todoist: " in complaints


def test_an_unreadable_due_date_is_named(cli, todoist):
    todoist.script(page(task("7", "soon"), task("8", "2031-04-01")))
    result = cli("sensor-sweep")
    assert 'the due date of "Task 7" cannot be read' in result.stderr
    assert "Task 8" in result.stdout


def test_settings_and_state_of_the_shell_version(cli, home):
    home.configure(connectors={"todoist": True})
    assert "set connectors.todoist.token" in failed_sweep(cli)[0]
    install(home, "todoist", f"say({[task('77', '2031-04-01'), task('78', '2031-04-07')]!r})")
    home.write(
        "memory/sensor-state/todoist.json",
        '{"todo-task_overdue-77": "2031-04-02T09:00:00Z", "todo-task_overdue-78": "2031-03-01"}',
    )
    assert values(sweep(cli), "task_id") == ["78"]
    assert sweep(cli) == []


def test_a_filter_has_its_own_endpoint(todoist):
    todoist.script(page(task("7", None)))
    assert [found.id for found in query_tasks(*source("todoist"), "p1")] == ["7"]
    assert todoist.requests[0].path == "/tasks/filter?limit=200&query=p1&lang=en"


def test_a_colleagues_task_is_not_the_users(cli, todoist):
    mine, theirs = (task(id, "2031-04-01", responsible_uid=id) for id in ("mine", "theirs"))
    everything = page(mine, theirs, task("anybodys", "2031-04-01"))
    todoist.script(lambda asked: page(mine) if "assigned+to%3A+me" in asked.path else everything)
    assert values(sweep(cli), "task_id") == ["mine", "anybodys"]


def test_todoists_own_program(cli, home):
    mine = task("1", None, responsibleUid="me") | {
        "due": {"date": "2031-04-08", "isRecurring": True}
    }
    theirs = task("2", "2031-04-08", responsibleUid="ben")
    listed = f"[{mine}] + [{theirs}] * ('--filter=assigned to: me' not in args)"
    install(home, "td", f"assert args[:2] == ['task', 'list']; say({{'results': {listed}}})")
    home.configure(connectors={"todoist": True})
    [event] = sweep(cli)
    assert (event["payload"]["task_id"], event["payload"]["recurring"]) == ("1", True)
