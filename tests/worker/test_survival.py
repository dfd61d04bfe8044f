"""Real processes, killed and frozen."""

import signal

import pytest
from sqlalchemy import func, select

from pathjudge.db.tables import Answer, Verdict
from tests.support.lab import finished, start_run, wait_for
from tests.support.study import assert_planted, case_number, plant, write_study, zipped

CASES, CONCURRENCY = 80, 4


@pytest.fixture
def planted(server):
    server.delay = lambda call: 0.15
    return plant(server, cases=CASES, models=2)


@pytest.fixture
def cases(lab):
    return write_study(lab.folder / "study", CASES)


def stored(db, table):
    with db.read() as session:
        return session.scalar(select(func.count()).select_from(table))


def assert_nothing_lost(db, server, planted, report, *, kills):
    assert_planted(report, planted)
    assert stored(db, Answer) == CASES * len(planted)
    for name in planted:
        assert server.counts[name] <= CASES + kills * 2 * CONCURRENCY
    assert server.counts["judge"] <= stored(db, Verdict) + kills * 2 * CONCURRENCY


def after_calls(server, count):
    wait_for(lambda: server.counts["vlm-0"] >= count)


def start(api, server, cases, planted):
    for name in [*planted, "judge"]:
        api.post(
            "/v1/models", json={"name": name, "base_url": server.url, "concurrency": CONCURRENCY}
        )
    return start_run(api, server, zipped(cases.parent), models=planted)


def test_kill_restart_kill_restart(db, lab, server, cases, planted):
    arguments = lab.eval_arguments(cases, f"--concurrency={CONCURRENCY}", models=planted)
    for calls in 20, 55:
        process = lab.spawn(*arguments)
        after_calls(server, calls)
        process.kill()
        process.wait()
    done = lab.run(*arguments)
    assert done.status == 0, done.text
    assert_nothing_lost(db, server, planted, done.report, kills=2)


def test_a_killed_command_is_not_finished_by_another_one(lab, server, cases, planted):
    process = lab.spawn(*lab.eval_arguments(cases, "--concurrency=2", models=planted))
    after_calls(server, 6)
    process.kill()
    process.wait()
    server.forget()
    assert lab.eval(write_study(lab.folder / "small", 1), "--fresh", models=planted).status == 0
    assert {case_number(call) for call in server.calls_to("vlm-0")} == {0}


def test_ctrl_c_keeps_even_the_calls_in_flight(db, lab, server, cases, planted):
    arguments = lab.eval_arguments(cases, f"--concurrency={CONCURRENCY}", models=planted)
    process = lab.spawn(*arguments)
    after_calls(server, 20)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "The same command resumes" in process.log.read_text()
    assert "Traceback" not in process.log.read_text()
    assert_nothing_lost(db, server, planted, lab.run(*arguments).report, kills=0)


def test_two_commands_at_once_ask_once(db, lab, server, cases, planted):
    arguments = lab.eval_arguments(cases, f"--concurrency={CONCURRENCY}", models=planted)
    other = lab.spawn(*arguments, "--out", lab.folder / "other")
    after_calls(server, 4)
    done = lab.run(*arguments)
    assert (done.status, other.wait()) == (0, 0)
    assert_nothing_lost(db, server, planted, done.report, kills=0)
    assert max(server.peak.values()) == CONCURRENCY


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGTERM])
def test_a_living_worker_takes_over(db, idle_api, lab, server, cases, planted, fate):
    first = lab.spawn("worker")
    run = start(idle_api, server, cases, planted)
    after_calls(server, 10)
    lab.spawn("worker")
    first.send_signal(fate)
    assert finished(idle_api, run) == "done"
    report = idle_api.get(f"{run}/report").json()
    assert_nothing_lost(db, server, planted, report, kills=fate == signal.SIGKILL)


@pytest.mark.parametrize("each_database", ["postgres"], indirect=True)
def test_a_frozen_worker_is_replaced_and_stores_nothing_on_waking(
    db, idle_api, lab, server, cases, planted
):
    first = lab.spawn("worker")
    run = start(idle_api, server, cases, planted)
    after_calls(server, 10)
    first.send_signal(signal.SIGSTOP)
    lab.spawn("worker")
    after_calls(server, 40)
    first.send_signal(signal.SIGCONT)
    assert finished(idle_api, run) == "done"
    assert_nothing_lost(db, server, planted, idle_api.get(f"{run}/report").json(), kills=2)
    assert first.poll() is None


@pytest.mark.parametrize("each_database", ["postgres"], indirect=True)
def test_postgres_restarts(db, postgres, lab, server, cases, planted):
    process = lab.spawn(*lab.eval_arguments(cases, f"--concurrency={CONCURRENCY}", models=planted))
    after_calls(server, 20)
    postgres.stop()
    try:
        wait_for(lambda: "Work waits" in process.log.read_text())
    finally:
        postgres.start()
    assert process.wait() == 0, process.log.read_text()
    assert_nothing_lost(db, server, planted, lab.eval(cases, models=planted).report, kills=0)


def test_a_worker_takes_only_what_it_has_the_key_for(idle_api, lab, server, cases):
    server.models["vlm"] = "An answer"
    idle_api.post("/v1/models", json={"name": "vlm", "base_url": server.url, "key_env": "LAB_KEY"})
    lab.spawn("worker")
    run = start_run(idle_api, server, zipped(cases.parent))
    wait_for(lambda: idle_api.get(run).json()["status"] == "running")
    assert "LAB_KEY" in idle_api.get(run).json()["progress"][0]["note"]
    lab.spawn("worker", LAB_KEY="secret")
    assert finished(idle_api, run) == "done"
    assert {call.headers["Authorization"] for call in server.calls_to("vlm")} == {"Bearer secret"}


def test_the_health_check_follows_the_worker(lab):
    assert lab.run("worker", "--check").status == 1
    worker = lab.spawn("worker")
    wait_for(lambda: lab.run("worker", "--check").status == 0)
    worker.kill()
    worker.wait()
    assert lab.run("worker", "--check").status == 1
