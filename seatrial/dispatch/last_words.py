"""Closing an allocation that has gone wrong: asking why, and choosing between a finding and another try."""

from __future__ import annotations

from collections.abc import Callable

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Allocations
from seatrial.dispatch.state import Allocation
from seatrial.hosts import fold_hosts
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.slow_starts import log_is_listed, never_began
from seatrial.schedulers.log_lines import ending_in_log, unanswered_launch
from seatrial.schedulers.protocol import ClosedNode, Ending, Scheduler

_BOOT_ADVICE = "The stack was not tested. Read the log of the program that powers nodes up: a cloud may lack capacity."
_UNANSWERED_ADVICE = "The stack was not tested. If the controller was up, see whether that node can reach it."
_SILENT_ADVICE = "The stack was not tested. See whether the scheduler can reach that node, and run the check again."


class LastWords:
    def __init__(self, run: RunFolder, allocations: Allocations, clock: Callable[[], float]) -> None:
        self._run, self._allocations, self._clock = run, allocations, clock

    def conclude(self, allocation: Allocation) -> None:
        """Finish an allocation that is over, or give its job another."""
        scheduler, log = self._allocations.poller(allocation).scheduler, self._run.log(allocation.key, allocation.id)
        is_lingering = allocation.ending is None
        self._ask_why(allocation, scheduler)
        endings, never_ran = (allocation.ending, ending_in_log(log)), not log_is_listed(log)
        if Ending.NODE_FAILURE not in endings and (Ending.PREEMPTED in endings or Ending.REQUEUED in endings):
            self._allocations.retry(allocation, "preempted" if Ending.PREEMPTED in endings else "requeued")
        elif allocation.ending is Ending.DEADLINE and never_ran:
            self._met_its_deadline(allocation, scheduler)
        elif closed := self._closed_nodes(allocation, scheduler, never_ran=never_ran):
            self._kept_out_by(closed, allocation, scheduler, is_lingering=is_lingering)
        elif Ending.NODE_FAILURE in endings:
            self._lost_a_node(allocation, allocation.failed_node or self._dead_nodes(allocation, scheduler))
        elif words := self._unanswered_launch(allocation):
            what = f"unable to start its ranks while {scheduler.title} gave no answer ({words})"
            self._allocations.retry(allocation, what, Cause.NEVER_STARTED, _UNANSWERED_ADVICE)
        elif never_ran and allocation.ending in (Ending.FAILED, Ending.COMPLETED):
            self._allocations.finish(allocation, no_log(self._run, allocation))
        elif never_ran and allocation.began is None and allocation.ending in (Ending.TIME_LIMIT, Ending.LOST):
            lost = f"{scheduler.title} {'is still ending it' if is_lingering else 'does not say how it ended'}"
            how = "it reached its time limit" if allocation.ending is Ending.TIME_LIMIT else lost
            gone = Finding(Cause.NEVER_STARTED, f"the job left no log, and {lost}")
            evidence = tuple(filter(None, [allocation.detail]))
            self._allocations.finish(allocation, never_began(log, how, evidence) if allocation.nodes else gone)
        else:
            self._allocations.finish(allocation)

    def _ask_why(self, allocation: Allocation, scheduler: Scheduler) -> None:
        """Add what the scheduler's accounts know of an end that is more than a plain failure."""
        ending, word = allocation.ending or Ending.LOST, allocation.last_word
        assert allocation.handle is not None
        # The accounts of a shared allocation are those of all its jobs. Only a failed node is everybody's.
        mixes_jobs = allocation.is_shared and ending is not Ending.NODE_FAILURE
        if allocation.inside or mixes_jobs or (allocation.job.status == 1 and ending is Ending.FAILED):
            return
        after = scheduler.postmortem(allocation.handle)
        theirs = scheduler.ending_of(after.state)
        # Running out of memory can look like a cancellation or a time limit.
        hidden = theirs is Ending.OUT_OF_MEMORY and ending not in (Ending.NODE_FAILURE, Ending.PREEMPTED)
        if after.state and (hidden or ending in (Ending.LOST, Ending.FAILED)):
            ending, word = theirs, after.state
        detail = "; ".join(filter(None, (allocation.detail, after.detail)))
        self._allocations.ended_as(allocation, ending, word, detail, after.failed_node)

    def _unanswered_launch(self, allocation: Allocation) -> str:
        """A job in which no rank began can be tried again without hiding anything."""
        if allocation.is_shared or not allocation.job.status or self._run.rank_logs(allocation.key, allocation.id):
            return ""
        return unanswered_launch(self._run.log(allocation.key, allocation.id))

    def _met_its_deadline(self, allocation: Allocation, scheduler: Scheduler) -> None:
        now, queue_wait = self._clock(), allocation.job.prepared.queue_wait
        # It waited behind the run's own jobs, so queue_wait is not used up. Only an operator could move the deadline.
        if allocation.submitted + queue_wait < now < allocation.behind_own + queue_wait:
            self._allocations.submit_again(allocation)
        else:
            summary = f"{scheduler.title} ended it at its deadline: {allocation.detail}"
            self._allocations.finish(allocation, Finding(Cause.NEVER_STARTED, summary))

    def _closed_nodes(self, allocation: Allocation, scheduler: Scheduler, *, never_ran: bool) -> dict[str, ClosedNode]:
        """The nodes that explain why a job never began. A failed prolog closes its node, and cancels the job."""
        assert allocation.handle is not None
        if not allocation.nodes or not (never_ran or allocation.ending is Ending.CANCELLED):
            return {}
        closed = scheduler.closed_nodes(allocation.nodes, allocation.handle.cluster)
        # The prolog of a job's later nodes runs only when its first step gets there.
        return {name: node for name, node in closed.items() if never_ran or node.by_prolog}

    def _kept_out_by(
        self, closed: dict[str, ClosedNode], allocation: Allocation, scheduler: Scheduler, *, is_lingering: bool
    ) -> None:
        states = "; ".join(f"{name} is {node.standing}" for name, node in list(closed.items())[:5])
        summary = f"{scheduler.title} could not start the job: {states}"
        # The packer replaces a shared allocation whose node has failed, and then keeps away from that node.
        is_proven = allocation.is_shared or any(node.by_prolog for node in closed.values())
        if not is_proven and all(node.did_not_boot for node in closed.values()):
            what = f"given a node that did not boot: {states}"
            if allocation.resources.is_pinned:
                self._allocations.finish(allocation, Finding(Cause.NEVER_STARTED, what, (), _BOOT_ADVICE))
            else:
                self._allocations.retry(allocation, what, Cause.NEVER_STARTED, _BOOT_ADVICE)
        elif not is_proven and is_lingering:
            finding = Finding(Cause.NEVER_STARTED, f"{summary}, and the job is still being ended", (), _SILENT_ADVICE)
            self._allocations.finish(allocation, finding)
        else:
            self._lost_a_node(allocation, fold_hosts(closed), Finding(Cause.NODE_FAILURE, summary))

    def _dead_nodes(self, allocation: Allocation, scheduler: Scheduler) -> str:
        assert allocation.handle is not None
        return fold_hosts(scheduler.dead_nodes(allocation.nodes, allocation.handle.cluster)) if allocation.nodes else ""

    def _lost_a_node(self, allocation: Allocation, nodes: str, finding: Finding | None = None) -> None:
        self._allocations.ended_as(allocation, Ending.NODE_FAILURE, allocation.last_word, allocation.detail, nodes)
        self._allocations.finish(allocation, finding)


def no_log(run: RunFolder, allocation: Allocation) -> Finding:
    summary = f"the job started but left no log in {run.path}: is that folder full, or not shared with the node?"
    return Finding(Cause.WORKDIR_UNUSABLE, summary, tuple(filter(None, [allocation.detail])))
