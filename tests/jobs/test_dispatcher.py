"""The dispatcher against a stand-in scheduler, on a clock of its own."""

import random
from collections import Counter

import pytest

from seatrial.causes import Cause
from seatrial.dispatch.state import State
from seatrial.jobs.events import Events
from tests.jobs.cluster import Cluster, Fate

ENDS = ["good"] * 5 + ["bad", "killed", "preempted", "lost", "hangs"]


def keys(count):
    return [f"job{number}" for number in range(count)]


@pytest.mark.parametrize("seed", range(150))
def test_any_order_of_states_and_failed_queries_ends_truthfully_and_leaves_no_job(tmp_path, seed):
    chance = random.Random(seed)
    trouble = chance.choice([0, 0.1, 0.3])
    cluster = Cluster(
        tmp_path,
        lambda: Fate(chance.choice([0, 3, 40, 1e9]), chance.choice([0, 1, 20]), chance.choice(ENDS)),
        lambda what: chance.random() < trouble,
        chance.choice([None, 2]),
    )
    wanted = keys(chance.randint(1, 6))
    limits = {"jobs": chance.choice([1, 3, 50]), "queue_wait": 90, "stall": 45, "retries": 1, "results_grace": 10}
    dispatcher = cluster.dispatcher(wanted, **limits)
    for _ in range(chance.randint(0, 2)):
        cluster.drive(dispatcher, 1, until=cluster.now + chance.randint(1, 40))
        cluster.sleep(chance.choice([0, 30, 400]))  # the harness is dead
        dispatcher = cluster.dispatcher(wanted, resume=True, **limits)
    stopped = chance.random() < 0.2
    ended = cluster.drive(dispatcher, 1, until=cluster.now + (chance.randint(1, 30) if stopped else 5000))
    assert ended or stopped

    assert (cluster.close(dispatcher), cluster.live) == ("", [])
    assert set(Counter(job.name for job in cluster.jobs).values()) <= {1}
    assert list(dispatcher.by_job.keys() ^ set(wanted)) == []
    for key, entry in dispatcher.by_job.items():
        jobs = [job for job in cluster.jobs if job.folder.name == key]
        assert [job.fate.end for job in jobs[:-1]] in ([], ["preempted"])
        passed = entry.attempt.status == 0 and entry.attempt.finding is None
        if passed:
            assert (jobs[-1].id, jobs[-1].state, jobs[-1].fate.end) == (entry.attempt.job_id, "COMPLETED", "good")
        elif jobs and not trouble and not stopped:
            assert (jobs[-1].state, jobs[-1].fate.end) != ("COMPLETED", "good")


def test_a_minutes_wait_takes_few_queries_and_each_end_is_seen_at_once(tmp_path):
    cluster, seen = Cluster(tmp_path, lambda: Fate(run=60)), {}
    dispatcher = cluster.dispatcher(keys(20), on_change=lambda entry: seen.update({entry.attempt.job_id: cluster.now}))
    assert cluster.drive(dispatcher, 0.25, until=100)
    cluster.close(dispatcher)
    assert len(cluster.queries) <= 8
    assert [seen[job.id] - job.ended for job in cluster.jobs] == [0] * 20


@pytest.mark.parametrize("count", [1, 200])
@pytest.mark.parametrize("fate", [Fate(wait=1e9), Fate(end="hangs")], ids=["pending", "running"])
def test_a_wait_of_hours_takes_one_query_a_minute(tmp_path, count, fate):
    cluster = Cluster(tmp_path, lambda: fate)
    assert not cluster.drive(cluster.dispatcher(keys(count), queue_wait=1e6, stall=1e6), 10, until=2 * 3600)
    assert len([when for when in cluster.queries if when >= 3600]) == 60


def test_one_sighting_of_a_hopeless_reason_cancels_nothing(tmp_path):
    reasons = iter([True, False, True, False])
    cluster = Cluster(tmp_path, lambda: Fate(wait=120), lambda what: what == "reason" and next(reasons, False))
    dispatcher = cluster.dispatcher(["a"])
    assert cluster.drive(dispatcher, 1, until=200)
    assert dispatcher.by_job["a"].attempt.status == 0


def test_a_job_that_can_never_start_is_cancelled_within_a_minute(tmp_path):
    cluster = Cluster(tmp_path, lambda: Fate(wait=1e9), lambda what: what == "reason")
    dispatcher = cluster.dispatcher(["a"])
    assert cluster.drive(dispatcher, 1, until=60)
    assert (dispatcher.by_job["a"].attempt.finding.cause, cluster.live) == (Cause.NEVER_STARTED, [])


def test_a_failed_query_is_not_an_end(tmp_path):
    cluster = Cluster(tmp_path, lambda: Fate(wait=400), lambda what: what == "query")
    dispatcher = cluster.dispatcher(["a"])
    assert not cluster.drive(dispatcher, 1, until=399)
    assert dispatcher.by_job["a"].state is State.QUEUED
    assert cluster.drive(dispatcher, 1, until=402)
    assert dispatcher.by_job["a"].attempt.status == 0


def test_an_exit_record_counts_only_when_it_is_whole(tmp_path):
    run = Cluster(tmp_path, Fate).run
    record = "seatrial-test-1-a\nn1\n1.5 3.5\n01\n"
    for length in range(len(record) + 1):
        (run.events / "7.exit").write_text(record[:length])
        assert [event.status for event in Events(run.events).new()] == [1] * (length == len(record))
