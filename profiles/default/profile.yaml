# Snakemake loads this by itself. It stays in force beside another profile, and wins over it.
cores: all
rerun-incomplete: true
# The default starts a solver whenever a job ends, which gains nothing without temporary files.
scheduler: greedy
# Params hold a digest of each job's code. Snakemake's `code` trigger goes by the dates of scripts,
# so a checkout or a reinstall would rerun everything; `software-env` would rerun downloads.
rerun-triggers: [mtime, params, input]
resources:
  # Downloads at a time.
  downloads: 4
  # Jobs at a time on this machine's GPU. The cluster profiles make this a limit for each job.
  gpu: 1
# The workflow sets PYTHONPATH to its own library, and jobs under conda need that too.
conda-not-block-search-path-envvars: true
