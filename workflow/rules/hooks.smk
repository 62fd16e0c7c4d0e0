from integrated_reliability.pipeline import startup
from integrated_reliability.pipeline.jobs import ERROR_MARK


# A cluster job reads this file too, and need not look at every input again.
onstart:
    if workflow.is_main_process:
        startup.require_check(
            SETTINGS, [path for job in workflow.dag.needrun_jobs() for path in job.output]
        )


onsuccess:
    if workflow.is_main_process:
        folders = {
            os.path.dirname(path)
            for job in workflow.dag.jobs
            for path in job.output
            if path.endswith(".pdf") and "/maps/" not in path
        }
        for folder in sorted(folders):
            print(f"Figures are in {os.path.abspath(folder)}", file=sys.stderr)


onerror:
    if workflow.is_main_process:
        startup.repeat_errors(
            [path for job in workflow.scheduler.failed for path in job.log], ERROR_MARK
        )
