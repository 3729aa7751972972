# shellcheck shell=bash
# What the sbatch scripts share: the site's settings, job_cpus and carry_on.

# shellcheck source=slurm/site.sh
source "$(dirname "${BASH_SOURCE[0]}")/site.sh"

# One task of an array has the whole array's number as its SLURM_JOB_ID.
this_job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

# Slurm lists the nodes' CPUs as in 64(x3),32.
# shellcheck disable=SC2034
job_cpus=$(($(sed 's/(x/*/g; s/)//g; s/,/+/g' <<<"$SLURM_JOB_CPUS_PER_NODE")))

# carry_on COMMAND...: run a command that resumes. Requeue the job if the time limit (USR1) or pre-emption cuts the
# command short; return the command's status otherwise.
carry_on() {
    local status=0
    trap requeue USR1
    trap : TERM # it comes from scancel and from pre-emption alike, and ends the wait
    "$@" &
    wait $! || status=$?
    trap '' USR1 TERM # which would otherwise kill the commands below too
    if ((status)) && [[ $(scontrol show job "$this_job") =~ \ (PreemptTime=[0-9]|Reason=TimeLimit) ]]; then
        requeue
    fi
    return "$status"
}

requeue() {
    trap '' USR1 TERM
    if ((${SLURM_RESTART_COUNT:-0} >= SYNTHGEN_MAX_REQUEUES)); then
        echo "synthgen: Job $this_job has used its $SYNTHGEN_MAX_REQUEUES requeues. Submit it again to carry on." >&2
        exit 1
    fi
    echo "synthgen: Job $this_job is out of time or pre-empted. Requeueing it to carry on." >&2
    scontrol requeue "$this_job" || exit
    wait # Slurm now stops the command
    sleep 1 # a node fails a job that is released within the second in which it was stopped
    exit 1
}
