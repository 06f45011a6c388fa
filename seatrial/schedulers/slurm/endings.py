"""How Slurm says that a job has ended: in its states, and in the job's logs."""

from __future__ import annotations

import re

from seatrial.schedulers.protocol import Ending, LogLines

ENDINGS = {
    "COMPLETED": Ending.COMPLETED,
    "FAILED": Ending.FAILED,
    "CANCELLED": Ending.CANCELLED,
    "TIMEOUT": Ending.TIME_LIMIT,
    "DEADLINE": Ending.DEADLINE,
    "OUT_OF_MEMORY": Ending.OUT_OF_MEMORY,
    "NODE_FAIL": Ending.NODE_FAILURE,
    "BOOT_FAIL": Ending.NODE_FAILURE,
    "PREEMPTED": Ending.PREEMPTED,
}

NO_ANSWER = re.compile(
    r"Socket timed out|Zero Bytes were transmitted|Unable to contact slurm controller|Connection (refused|reset|timed)"
    r"|Transport endpoint is not connected|Communication (connection|shutdown) failure|Message (send|receive) failure"
    r"|Unexpected (missing socket|message received)|in standby mode|Protocol authentication error"
    r"|Could not establish a configuration source|Unable to (process|establish) (config|control)|Munge encode failed",
    re.I,
)
_DUE_TO = r"\*\*\* (?:JOB|STEP) \S+ ON \S+ CANCELLED AT \S+ DUE TO "

LOG_LINES = LogLines(
    kill=re.compile(
        rb"(?:srun|salloc): error: Node failure on \S"
        # Newer releases put the time where the daemon's name was.
        rb"|(?:(?:srun|slurmstepd|slurmd)\S{0,80}: (?:error: )?|(?m:^|\d\] )error: )"
        rb"(?:\*\*\* (?:JOB|STEP) \S{1,40} ON \S{1,200} (?:CANCELLED|FAILED|TERMINATED) "
        rb"|Detected \d{1,9} oom[-_]kill event|Exceeded (?:job|step) memory limit(?! at some point))"
    ),
    kill_words=(b"*** ", b" oom", b"Node failure", b"Exceeded "),
    lost_nodes={
        Ending.NODE_FAILURE: re.compile(_DUE_TO + "NODE FAILURE"),
        Ending.PREEMPTED: re.compile(_DUE_TO + "PREEMPTION"),
        Ending.REQUEUED: re.compile(_DUE_TO + "JOB REQUEUE"),
    },
    rank_end=re.compile(r"srun: error: \S+: tasks? (\d+)\S*: (\w[\w ]*\w)"),
    launcher_refused=re.compile(
        # A node that cannot authenticate is at fault itself.
        r"srun: error: (Unable to (?:confirm allocation|create step) for job \d+: (?!.*(?:authentication|Munge))"
        rf".{{0,40}}(?:{NO_ANSWER.pattern}).*)"
    ),
)
