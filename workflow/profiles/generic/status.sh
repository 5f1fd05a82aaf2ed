#!/bin/sh
# Print running, success or failed for the job whose id is $1. This asks SLURM; adapt it to your scheduler.
state=$(squeue --noheader --states=all --format=%T --jobs="$1" 2>&1) || case $state in
*"Invalid job id"*) state="" ;;
*) state=UNREACHABLE ;; # the controller is busy, and is asked again later
esac
# The queue forgets a job some minutes after its end.
[ -n "$state" ] || state=$(sacct --noheader --allocations --parsable2 --format=State --jobs="$1" 2>/dev/null)
case $state in
COMPLETED*) echo success ;;
"" | BOOT_FAIL* | CANCELLED* | DEADLINE* | FAILED* | NODE_FAIL* | OUT_OF_MEMORY* | PREEMPTED* | TIMEOUT*) echo failed ;;
*) echo running ;;
esac
