#!/bin/bash
# A Spark cluster for one job:  sbatch --nodes 8 slurm/spark.sbatch [pipeline|events|graph|generate] ARGUMENTS...
#SBATCH --job-name=synthgen
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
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

job=pipeline
case ${1:-} in pipeline | events | graph | generate) job=$1 && shift ;; esac

address() { scontrol show node "$SLURMD_NODENAME" | sed -n 's/^ *NodeAddr=\([^ ]*\).*/\1/p'; }
cluster() { exec "${PYSPARK_PYTHON:-python3}" -m synthgen.engines.spark_cluster "$1" "$SPARK_CONF_DIR" "${@:2}"; }
worker() { cluster worker --host "$(address)" --cores "$SLURM_CPUS_ON_NODE"; }

# The cluster's secret, logs and scratch files lie in a private folder that all nodes see, for as long as the job runs.
SPARK_CONF_DIR=$(mktemp -d "$PWD/.spark-$SLURM_JOB_ID-XXXXXX")
export SPARK_CONF_DIR SPARK_LOCAL_DIRS=$SPARK_CONF_DIR/scratch
export -f address cluster worker
trap 'trap "" TERM; kill $(jobs -p) 2>/dev/null || :; wait; rm -rf "$SPARK_CONF_DIR"' EXIT

cluster master --host "$(address)" --port 0 &
srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --cpu-bind=none --mpi=none --kill-on-bad-exit=0 \
    --wait=0 --export=ALL bash -c worker &
(cluster wait)

carry_on spark-submit --total-executor-cores "$job_cpus" --conf spark.scheduler.minRegisteredResourcesRatio=1 \
    --conf spark.driver.host="$(address)" "${original%/*}/../jobs/$job.py" "$@"
