# snakemake --profile profiles/generic; see docs/cluster.md. The three commands are for PBS Pro and
# OpenPBS. Replace them for another scheduler.
executor: cluster-generic
# Gets the job script as its last argument, must pass the environment on, and prints the job's id.
# Only GPU jobs name `ngpus`, which a server knows only if its site has defined it.
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o logs/ -l walltime=$(({resources.runtime} * 60))
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb$(test {resources.gpu} = 0
  || echo :ngpus={resources.gpu})
# Gets that id, and prints success, failed or running. Without it, Snakemake would wait for ever for
# a job that the scheduler has killed. By default PBS forgets a job as it ends, so jobscript.sh leaves
# a mark of success. A server that does not answer is asked again later.
cluster-generic-status-cmd: >-
  sh -c 'mark=.snakemake/succeeded/$(echo "$0" | cut -d. -f1); case $(qstat "$0" 2>&1) in
  *"Unknown Job Id"*|*"Job has finished"*) rm "$mark" 2>/dev/null && echo success || echo failed;;
  *) echo running;; esac'
jobscript: jobscript.sh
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
