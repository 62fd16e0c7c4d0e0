#!/bin/sh
# properties = {properties}
({exec_job}) || exit 1
if [ -n "$PBS_JOBID" ]; then
    mkdir -p "$PBS_O_WORKDIR/.snakemake/succeeded"
    touch "$PBS_O_WORKDIR/.snakemake/succeeded/${{PBS_JOBID%%.*}}"
fi
