#!/bin/bash
# One MPI job:  sbatch [--ntasks 256] slurm/generate.sbatch MODEL --out DIR --scenarios N --bars T ...
#SBATCH --job-name=synthgen
#SBATCH --requeue
#SBATCH --signal=B:USR1@30
#SBATCH --open-mode=append
set -euo pipefail

# Slurm runs a copy of this script, and knows how the original was called.
called=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p')
original=$(cd "$SLURM_SUBMIT_DIR" && realpath "${called%%.sbatch*}.sbatch")
[ -e "${original%/*}/job.sh" ] || { echo "synthgen: Keep $original in the slurm folder." >&2 && exit 1; }
# shellcheck source=slurm/job.sh
source "${original%/*}/job.sh"

# Without --ntasks, a rank for each CPU.
carry_on srun --mpi="$SYNTHGEN_PMI" --ntasks="${SLURM_NTASKS:-$((job_cpus / ${SLURM_CPUS_PER_TASK:-1}))}" \
    --kill-on-bad-exit --export=ALL "${SYNTHGEN[@]}" generate "$@" --engine mpi
