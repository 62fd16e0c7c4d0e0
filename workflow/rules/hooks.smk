from integrated_reliability import startup
from integrated_reliability.pipeline.jobs import ERROR_MARK

ENGINE.supervise(startup.RunPolicy(SETTINGS))


onstart:
    # Now, so that cluster jobs need not read every input again.
    save_hashes()


onsuccess:
    folders = {
        os.path.dirname(path)
        for path in ENGINE.outputs()
        if path.endswith(".pdf") and "/slices/" not in path
    }
    for folder in sorted(folders):
        print(f"Figures are in {os.path.abspath(folder)}", file=sys.stderr)


onerror:
    startup.repeat_errors(ENGINE.failed_logs(), ERROR_MARK)
