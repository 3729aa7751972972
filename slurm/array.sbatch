#!/bin/bash
# Jobs that share out one run:  sbatch [--array 1-100] slurm/array.sbatch MODEL --out DIR --scenarios N --bars T ...
#SBATCH --job-name=synthgen
#SBATCH --array=1-4
#SBATCH --nodes=1
#SBATCH --requeue
#SBATCH --signal=B:USR1@30
#SBATCH --open-mode=append
set -euo pipefail

# Slurm runs a copy of this script, and knows where the original is.
script=$(squeue --noheader --jobs="${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" --format=%o)
# shellcheck source=slurm/job.sh
source "${script%/*.sbatch*}/job.sh"

carry_on "${SYNTHGEN[@]}" generate --workers "$SLURM_CPUS_ON_NODE" "$@" --engine array
