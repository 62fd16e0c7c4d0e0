import functools

from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.base import NsdLayout
from integrated_reliability.datasets.nsd.dataset import RemoteNsd, downloader

# The demo is among these: its files are in NSD's layout, and are read by the same rules.
NSD = {name: each for name, each in DATASETS.items() if isinstance(each, NsdLayout)}
REMOTE_NSD = {name: each for name, each in NSD.items() if isinstance(each, RemoteNsd)}
nsd_downloader = functools.partial(downloader, REMOTE_NSD.values())


rule download_nsd_file:
    """Download one of NSD's small files: the design, an atlas, a label table or an ncsnr map."""
    output:
        file=update(os.path.join(DOWNLOADS, "nsd/{origin}/{key}")),
    log:
        "logs/download_nsd_file/{origin}/{key}.log",
    wildcard_constraints:
        origin=one_of(dataset.origin for dataset in REMOTE_NSD.values()),
        key="nsddata.+",
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        downloads=1,
        mem_mb=growing(200),
        runtime=growing(10),
    params:
        program=untracked_program(
            "download_nsd.py", lambda w: ["file", nsd_downloader(w).file_request(w.key)]
        ),
    shell:
        "{params.program:q} {output.file:q} {log:q}"


rule download_nsd_session:
    """Fetch the regions' voxels of one session, by byte range."""
    input:
        regions=lambda w: as_inputs(nsd_downloader(w).region_files(w.subject)),
    output:
        session=update(
            os.path.join(
                DOWNLOADS,
                "nsd/{origin}/voxels/{subject}/{space}/{betas}/{regions}/session{session}.h5",
            )
        ),
    log:
        "logs/download_nsd_session/{origin}/{subject}/{space}/{betas}/{regions}/{session}.log",
    wildcard_constraints:
        origin=one_of(dataset.origin for dataset in REMOTE_NSD.values()),
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        downloads=1,
        mem_mb=growing(lambda w: nsd_downloader(w).reading_memory_mb(w.subject)),
        runtime=growing(60),
    params:
        program=untracked_program(
            "download_nsd.py",
            lambda w: ["session", nsd_downloader(w).session_request(w.subject, int(w.session))],
        ),
    shell:
        "{params.program:q} {output.session:q} {log:q}"


rule download_nsd_stimuli:
    """Fetch the shared images, or one subject's own, by byte range."""
    input:
        design=lambda w: nsd_downloader(w).path(release.DESIGN),
    output:
        stimuli=update(
            os.path.join(DOWNLOADS, "nsd/{origin}/stimuli/{stimulus_set}/sessions-{sessions}.h5")
        ),
    log:
        "logs/download_nsd_stimuli/{origin}/{stimulus_set}/{sessions}.log",
    wildcard_constraints:
        origin=one_of(dataset.origin for dataset in REMOTE_NSD.values()),
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        downloads=1,
        mem_mb=growing(600),
        runtime=growing(240),
    params:
        program=untracked_program(
            "download_nsd.py",
            lambda w: ["stimuli", nsd_downloader(w).stimuli_request(w.stimulus_set)],
        ),
    shell:
        "{params.program:q} {output.stimuli:q} {log:q}"


rule extract_nsd_session:
    """Read the regions' voxels of one session that is on disk."""
    input:
        betas=lambda w: as_inputs(NSD[w.dataset].betas_files(w.subject, int(w.session))),
        regions=lambda w: as_inputs(NSD[w.dataset].region_files(w.subject)),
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
        mem_mb=growing(lambda w: NSD[w.dataset].reading_memory_mb(w.subject)),
        runtime=growing(15),
    params:
        settings=lambda w: NSD[w.dataset].session_params(w.subject, int(w.session)),
        code=code("extract_nsd_session.py"),
    script:
        "../scripts/extract_nsd_session.py"


rule link_nsd_stimuli:
    """Store a stimulus set that is on disk, as references to its pictures."""
    input:
        brick=lambda w: as_inputs(NSD[w.dataset].files([release.STIMULI])),
        design=lambda w: as_inputs(NSD[w.dataset].files([release.DESIGN])),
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
        settings=lambda w: NSD[w.dataset].stimuli_params(w.stimulus_set),
        # Untracked, as it takes `output`: any subject's file tells how long a session is.
        first_betas=lambda w, output: NSD[w.dataset].path(
            NSD[w.dataset].first_betas_key(w.stimulus_set)
        ),
        code=code("link_nsd_stimuli.py"),
    script:
        "../scripts/link_nsd_stimuli.py"


rule check_nsd_subject:
    """Find the valid voxels, and compare our ncsnr with the one that NSD ships."""
    input:
        sessions=lambda w: NSD[w.dataset].session_files(w.subject),
        ncsnr=lambda w: as_inputs(NSD[w.dataset].ncsnr_files(w.subject)),
        regions=lambda w: as_inputs(NSD[w.dataset].region_files(w.subject)),
        design=lambda w: as_inputs(NSD[w.dataset].files([release.DESIGN])),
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
        mem_mb=growing(lambda w: NSD[w.dataset].reading_memory_mb(w.subject)),
        runtime=growing(lambda w: NSD[w.dataset].reading_minutes(w.subject)),
    params:
        where=lambda w: NSD[w.dataset].subject_regions(w.subject),
        stamps=lambda w: NSD[w.dataset].subject_stamps(
            w.subject, release.DESIGN, *NSD[w.dataset].ncsnr_keys(w.subject)
        ),
        code=code("check_nsd_subject.py"),
    script:
        "../scripts/check_nsd_subject.py"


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
        sessions=lambda w: NSD[w.dataset].session_files(w.subject),
        check="results/{dataset}/quality/{subject}.h5",
        regions=lambda w: as_inputs(NSD[w.dataset].region_files(w.subject)),
        design=lambda w: as_inputs(NSD[w.dataset].files([release.DESIGN])),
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
        mem_mb=growing(lambda w: NSD[w.dataset].reading_memory_mb(w.subject)),
        runtime=growing(lambda w: NSD[w.dataset].reading_minutes(w.subject)),
    params:
        settings=lambda w: NSD[w.dataset].responses_params(w.subject),
        stamps=lambda w: NSD[w.dataset].subject_stamps(w.subject, release.DESIGN),
        code=code("assemble_nsd_responses.py"),
    script:
        "../scripts/assemble_nsd_responses.py"
