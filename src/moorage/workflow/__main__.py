"""Run one job of the workflow: on the run's fork server if it has one, or else here."""

import sys

from moorage.workflow.fork_server import submit

status = submit(sys.argv[1:])
if status is None:
    from moorage.workflow.jobs import run_job

    status = run_job(sys.argv[1:])
sys.exit(status)
