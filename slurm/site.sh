# shellcheck shell=bash
# Every site setting. As it stands it suits a default cluster, with synthgen on the PATH that sbatch is given.
# Each job reads it when it starts, and again after a requeue. A variable set at submission outranks it.

# Where jobs run. sbatch needs these at submission: after setting them, run `source slurm/site.sh` in your shell.
# export SBATCH_ACCOUNT=research SBATCH_PARTITION=compute SBATCH_TIMELIMIT=24:00:00

# What puts synthgen, and Java for Spark, on the PATH.
# module load python mpich java
# source /shared/synthgen/.venv/bin/activate

# The command that runs synthgen. For an image: SYNTHGEN=(apptainer exec --bind /scratch /shared/synthgen.sif synthgen)
# shellcheck disable=SC2034
SYNTHGEN=(synthgen)

# How srun connects MPI's ranks: pmi2 for MPICH and Intel MPI, pmix for Open MPI. See `srun --mpi=list`.
: "${SYNTHGEN_PMI:=pmi2}"

# How often a job may be requeued, so that one whose time limit is too short to finish a shard comes to an end.
: "${SYNTHGEN_MAX_REQUEUES:=100}"
