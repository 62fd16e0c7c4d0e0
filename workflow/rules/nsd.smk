include: "nsd_inputs.smk"
include: "nsd_downloads.smk"
include: "nsd_maps.smk"


rule extract_nsd_session:
    """Read the regions' voxels of one session of a local copy."""
    input:
        betas=nsd_files(
            lambda copy, wildcards: copy.betas_keys(wildcards.subject, int(wildcards.session))
        ),
        regions=NSD_REGIONS,
    output:
        session=nsd_paths.SESSION,
    log:
        "logs/{dataset}/extract_nsd_session/{subject}/{session}.log",
    wildcard_constraints:
        dataset=NSD_LOCAL,
        session=r"\d\d",
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=NSD_MEMORY,
        runtime=growing(15),
    params:
        settings=lambda wildcards: nsd_wiring.session_settings(
            NSD[wildcards.dataset], wildcards.subject, int(wildcards.session)
        ),
        code=code("extract_nsd_session.py"),
    script:
        "../scripts/extract_nsd_session.py"


rule link_nsd_stimuli:
    """Store a stimulus set of a local copy, as references to its pictures."""
    input:
        brick=nsd_files(lambda copy, wildcards: [nsd_keys.STIMULI]),
        design=NSD_DESIGN,
    output:
        stimuli=nsd_paths.STIMULI,
    log:
        "logs/{dataset}/link_nsd_stimuli/{stimulus_set}.log",
    wildcard_constraints:
        dataset=NSD_LOCAL,
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(10),
    params:
        settings=lambda wildcards: nsd_wiring.stimuli_settings(
            NSD[wildcards.dataset], wildcards.stimulus_set
        ),
        first_betas=nsd_first_betas,
        code=code("link_nsd_stimuli.py"),
    script:
        "../scripts/link_nsd_stimuli.py"


rule check_nsd_subject:
    """Find the valid voxels, and compare our ncsnr with the one that NSD ships."""
    input:
        sessions=nsd_sessions,
        ncsnr=nsd_files(lambda copy, wildcards: copy.ncsnr_keys(wildcards.subject)),
        regions=NSD_REGIONS,
        design=NSD_DESIGN,
    output:
        check=nsd_paths.CHECK,
    log:
        "logs/{dataset}/check_nsd_subject/{subject}.log",
    wildcard_constraints:
        dataset=one_of(NSD),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=NSD_MEMORY,
        runtime=NSD_MINUTES,
    params:
        settings=lambda wildcards: nsd_wiring.check_settings(
            NSD[wildcards.dataset], wildcards.subject
        ),
        code=code("check_nsd_subject.py"),
    script:
        "../scripts/check_nsd_subject.py"


rule write_nsd_quality_page:
    """Show a subject's counts and the outcome of the check."""
    input:
        check=nsd_paths.CHECK,
    output:
        page=report(
            nsd_paths.QUALITY_PAGE,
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
        settings=lambda wildcards: nsd_wiring.page_settings(
            NSD[wildcards.dataset], wildcards.subject
        ),
        code=code("write_nsd_quality_page.py"),
    script:
        "../scripts/write_nsd_quality_page.py"


rule assemble_nsd_responses:
    """Join a subject's sessions, if the check has not failed."""
    input:
        sessions=nsd_sessions,
        check=nsd_paths.CHECK,
        regions=NSD_REGIONS,
        design=NSD_DESIGN,
    output:
        responses=layout.RESPONSES,
    log:
        "logs/{dataset}/assemble_nsd_responses/{subject}.log",
    wildcard_constraints:
        dataset=one_of(NSD),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=NSD_MEMORY,
        runtime=NSD_MINUTES,
    params:
        settings=lambda wildcards: nsd_wiring.responses_settings(
            NSD[wildcards.dataset], wildcards.subject
        ),
        code=code("assemble_nsd_responses.py"),
    script:
        "../scripts/assemble_nsd_responses.py"
