import functools
import json

from integrated_reliability.datasets.nsd.base import NsdLayout
from integrated_reliability.datasets.nsd.dataset import RemoteNsd, downloads_of

# The demo is among these: its files are in NSD's layout, and are read by the same rules.
NSD = {name: each for name, each in DATASETS.items() if isinstance(each, NsdLayout)}
REMOTE_NSD = {name: each for name, each in NSD.items() if isinstance(each, RemoteNsd)}
NSD_SERVERS = [os.path.relpath(each.path(""), DOWNLOADS) for each in REMOTE_NSD.values()]
# The folders, below a server's own, of NSD's small files, of sessions and of stimulus sets.
NSD_DOWNLOADS = {"file": r"nsddata\w*", "session": "voxels", "stimuli": "stimuli"}
nsd_downloads = functools.cache(lambda: downloads_of(REMOTE_NSD.values(), DOWNLOADS))

for part, folder in NSD_DOWNLOADS.items():

    rule:
        """Fetch one of NSD's small files, or by byte range a session's regions or a stimulus set."""
        name:
            f"download_nsd_{part}"
        input:
            needed=lambda w: as_inputs(nsd_downloads()[w.path].inputs),
        output:
            file=update(os.path.join(DOWNLOADS, "{path}")),
        log:
            f"logs/download_nsd_{part}/{{path}}.log",
        wildcard_constraints:
            path=f"(?:{one_of(NSD_SERVERS)})/{folder}/.+",
        localrule: True
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            downloads=1,
            mem_mb=growing(lambda w: nsd_downloads()[w.path].mem_mb),
            runtime=growing(240),
        params:
            program=untracked_program(
                "download_nsd.py", lambda w: [json.dumps(nsd_downloads()[w.path].request)]
            ),
        shell:
            "{params.program:q} {output.file:q} {log:q}"


rule extract_nsd_session:
    """Read the regions' voxels of one session that is on disk."""
    input:
        files=lambda w: as_inputs(NSD[w.dataset].session_job(w.subject, int(w.session)).inputs),
    output:
        session="results/{dataset}/sessions/{subject}/session{session}.h5",
    log:
        "logs/{dataset}/extract_nsd_session/{subject}/{session}.log",
    wildcard_constraints:
        dataset=one_of(NSD.keys() - REMOTE_NSD.keys()),
        session=r"\d\d",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: NSD[w.dataset].reading_cost(w.subject)),
    params:
        settings=lambda w: NSD[w.dataset].session_job(w.subject, int(w.session)).params,
        code=code("read_nsd.py"),
    script:
        "../scripts/read_nsd.py"


rule link_nsd_stimuli:
    """Store a stimulus set that is on disk, as references to its pictures."""
    input:
        files=lambda w: as_inputs(NSD[w.dataset].stimuli_job(w.stimulus_set).inputs),
    output:
        stimuli="results/{dataset}/stimuli/{stimulus_set}.h5",
    log:
        "logs/{dataset}/link_nsd_stimuli/{stimulus_set}.log",
    wildcard_constraints:
        dataset=one_of(NSD.keys() - REMOTE_NSD.keys()),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    params:
        settings=lambda w: NSD[w.dataset].stimuli_job(w.stimulus_set).params,
        # Untracked, as it takes `output`: any subject's file tells how long a session is.
        first_betas=lambda w, output: NSD[w.dataset].path(
            NSD[w.dataset].first_betas_key(w.stimulus_set)
        ),
        code=code("read_nsd.py"),
    script:
        "../scripts/read_nsd.py"


rule check_nsd_subject:
    """Find the valid voxels, and compare our ncsnr with the one that NSD ships."""
    input:
        files=lambda w: as_inputs(NSD[w.dataset].check_job(w.subject).inputs),
    output:
        check="results/{dataset}/quality/{subject}.h5",
    log:
        "logs/{dataset}/check_nsd_subject/{subject}.log",
    wildcard_constraints:
        dataset=one_of(NSD),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: NSD[w.dataset].reading_cost(w.subject)),
    params:
        settings=lambda w: NSD[w.dataset].check_job(w.subject).params,
        code=code("read_nsd.py"),
    script:
        "../scripts/read_nsd.py"


rule write_nsd_quality_page:
    """Show a subject's counts and the outcome of the check."""
    input:
        check="results/{dataset}/quality/{subject}.h5",
    output:
        page=report(
            "results/{dataset}/quality/{subject}.html",
            category="Quality",
            labels={"dataset": "{dataset}", "subject": "{subject}"},
        ),
    log:
        "logs/{dataset}/write_nsd_quality_page/{subject}.log",
    wildcard_constraints:
        dataset=one_of(NSD),
    # Ahead of the responses, so that the page exists when a failed check stops the run there.
    priority: 1
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        settings=lambda w: NSD[w.dataset].page_params(w.subject),
        template=lambda w: fingerprint(str(layout.LIBRARY / "report" / "quality_page.html")),
        code=code("write_nsd_quality_page.py"),
    script:
        "../scripts/write_nsd_quality_page.py"


rule assemble_nsd_responses:
    """Join a subject's sessions, if the check has not failed."""
    input:
        files=lambda w: as_inputs(NSD[w.dataset].responses_job(w.subject).inputs),
    output:
        responses="results/{dataset}/responses/{subject}.h5",
    log:
        "logs/{dataset}/assemble_nsd_responses/{subject}.log",
    wildcard_constraints:
        dataset=one_of(NSD),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        **sized(lambda w: NSD[w.dataset].reading_cost(w.subject)),
    params:
        settings=lambda w: NSD[w.dataset].responses_job(w.subject).params,
        code=code("read_nsd.py"),
    script:
        "../scripts/read_nsd.py"
