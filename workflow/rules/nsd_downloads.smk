rule download_nsd_file:
    """Download one of NSD's small files: the design, an atlas, a label table or an ncsnr map."""
    output:
        file=update(os.path.join(DOWNLOADS, nsd_paths.DOWNLOADED_FILE)),
    log:
        "logs/download_nsd_file/{origin}/{key}.log",
    wildcard_constraints:
        origin=NSD_ORIGINS,
        key="nsddata.+",
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        downloads=1,
        mem_mb=200,
        runtime=10,
    params:
        program=untracked_program("download_nsd.py", nsd_request),
    shell:
        "{params.program:q} {output.file:q} {log:q}"


rule download_nsd_session:
    """Fetch the regions' voxels of one session, by byte range."""
    input:
        regions=lambda wildcards: [
            nsd_owner(wildcards).path(key)
            for key in nsd_owner(wildcards).region_keys(wildcards.subject)
        ],
    output:
        session=update(os.path.join(DOWNLOADS, nsd_paths.DOWNLOADED_SESSION)),
    log:
        "logs/download_nsd_session/{origin}/{subject}/{space}/{betas}/{regions}/{session}.log",
    wildcard_constraints:
        origin=NSD_ORIGINS,
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        downloads=1,
        mem_mb=growing(lambda wildcards: nsd_memory(nsd_owner(wildcards), wildcards.subject)),
        runtime=growing(60),
    params:
        program=untracked_program("download_nsd.py", nsd_request),
    shell:
        "{params.program:q} {output.session:q} {log:q}"


rule download_nsd_stimuli:
    """Fetch the shared images, or one subject's own, by byte range."""
    input:
        design=lambda wildcards: nsd_owner(wildcards).path(nsd_keys.DESIGN),
    output:
        stimuli=update(os.path.join(DOWNLOADS, nsd_paths.DOWNLOADED_STIMULI)),
    log:
        "logs/download_nsd_stimuli/{origin}/{stimulus_set}/{sessions}.log",
    wildcard_constraints:
        origin=NSD_ORIGINS,
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        downloads=1,
        mem_mb=growing(600),
        runtime=growing(240),
    params:
        program=untracked_program("download_nsd.py", nsd_request),
    shell:
        "{params.program:q} {output.stimuli:q} {log:q}"
