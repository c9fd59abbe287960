"""Write the lineage in a copy of dbt's process, while dbt itself writes its artefacts."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NoReturn

import msgspec

from dbt_lineagex.cache.forks import end, forked, spare_cores
from dbt_lineagex.jobs.publish import Job, Say
from dbt_lineagex.jobs.receipt import Published


def with_head_start(job: Job) -> Job:
    """The same job, begun now. What it gives waits for the copy.

    The copy can't use dbt's log. So if it fails or has anything to say, it gives up, and the job runs here.
    """
    if not spare_cores():
        return job
    try:
        reading, writing = os.pipe()
        answer = os.fdopen(reading, "rb")
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            process = forked(lambda: pipe.write(msgspec.msgpack.encode(job(_give_up))))
    except OSError:  # No more files, or no more processes.
        return job

    def finish(say: Say) -> Published:
        try:
            with answer, suppress(msgspec.DecodeError):
                return msgspec.msgpack.decode(answer.read(), type=Published)
        finally:
            end(process, may_tidy_up=True)  # It is still at work only if the wait was interrupted.
        return job(say)

    return finish


def _give_up(line: str) -> NoReturn:
    raise SystemExit(line)
