# snakemake --profile profiles/slurm; see docs/cluster.md. Name your partitions in partitions.yaml.
executor: slurm
slurm-partition-config: partitions.yaml
# Jobs in the queue at a time.
jobs: 100
# A failed job is submitted again with twice, then three times its memory and time. This must be
# set here: a rule's own `retries` would stay inside the first allocation.
retries: 2
# One failure does not hold up the jobs that do not need it.
keep-going: true
# Seconds that a shared disk may take to show a job's output.
latency-wait: 60
# The scheduler hands out the GPUs, so any number of jobs may ask for one.
set-resource-scopes:
  gpu: local

# If your cluster needs them:
# default-resources:
#   slurm_account: mylab
# slurm-qos: normal
# slurm-status-command: squeue  # where sacct is installed, but has no database
# software-deployment-method: conda
