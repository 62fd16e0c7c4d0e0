from integrated_reliability import startup
from integrated_reliability.pipeline.jobs import ERROR_MARK


onstart:
    startup.require_check(
        SETTINGS, [path for job in workflow.dag.needrun_jobs() for path in job.output]
    )
    # Now, so that cluster jobs need not read every input again.
    save_hashes()


onsuccess:
    folders = {
        os.path.dirname(path)
        for job in workflow.dag.jobs
        for path in job.output
        if path.endswith(".pdf") and "/slices/" not in path
    }
    for folder in sorted(folders):
        print(f"Figures are in {os.path.abspath(folder)}", file=sys.stderr)


onerror:
    startup.repeat_errors(
        [path for job in workflow.scheduler.failed for path in job.log], ERROR_MARK
    )
