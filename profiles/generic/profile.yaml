# snakemake --profile profiles/generic; see docs/cluster.md. The three commands are for PBS Pro and
# OpenPBS. Replace them for another scheduler.
executor: cluster-generic
# Gets the job script as its last argument, must pass the environment on, and prints the job's id.
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o logs/ -l walltime={resources.runtime}:00
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb:ngpus={resources.gpu}
# Gets that id, and prints success, failed or running. Without it, Snakemake would wait for ever for
# a job that the scheduler has killed.
cluster-generic-status-cmd: >-
  sh -c 'case $(qstat -xf "$0") in *"Exit_status = 0"*) echo success;;
  *"job_state = F"*) echo failed;; *) echo running;; esac'
cluster-generic-cancel-cmd: qdel
# Jobs in the queue at a time.
jobs: 100
# A failed job is submitted again with twice, then three times its memory and time.
retries: 2
# One failure does not hold up the jobs that do not need it.
keep-going: true
# Seconds that a shared disk may take to show a job's output.
latency-wait: 60
default-resources:
  gpu: 0
# The scheduler hands out the GPUs, so any number of jobs may ask for one.
set-resource-scopes:
  gpu: local
