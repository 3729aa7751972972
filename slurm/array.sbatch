#!/bin/bash
# Jobs that share out one run:  sbatch [--array 1-100] slurm/array.sbatch MODEL --out DIR --scenarios N --bars T ...
#SBATCH --job-name=synthgen
#SBATCH --array=1-4
#SBATCH --nodes=1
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

carry_on srun --mpi=none --ntasks=1 --cpus-per-task="$SLURM_CPUS_ON_NODE" --export=ALL \
    "${SYNTHGEN[@]}" generate --workers "$SLURM_CPUS_ON_NODE" "$@" --engine array
