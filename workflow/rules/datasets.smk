from integrated_reliability.datasets import human_it
from integrated_reliability.datasets.base import ImportedDataset

# The datasets that one job reads for each subject. NSD and the demo have rules of their own.
IMPORTED = {name: each for name, each in DATASETS.items() if isinstance(each, ImportedDataset)}
# A checksum makes all sources of a file alike, so the first dataset's will do.
PUBLISHED_FILES = {
    path: download
    for dataset in reversed(IMPORTED.values())
    for path, download in dataset.published_files().items()
}


rule download_recordings:
    """Download one file of a ready-made dataset, and verify its checksum."""
    output:
        file=update(os.path.join(DOWNLOADS, "{published_file}")),
    log:
        "logs/download_recordings/{published_file}.log",
    wildcard_constraints:
        published_file=one_of(PUBLISHED_FILES),
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(300),
        runtime=growing(10),
        downloads=1,
    params:
        program=untracked_program(
            "download_file.py",
            lambda w: [
                "--sha256",
                PUBLISHED_FILES[w.published_file].sha256,
                PUBLISHED_FILES[w.published_file].url,
            ],
        ),
    shell:
        "{params.program:q} {output.file:q} --log {log:q}"


for batch in PLAN.import_batches:

    rule:
        name:
            batch.rule
        input:
            files=batch.joined(
                lambda w: as_inputs(IMPORTED[w.dataset].import_job(w.subject).inputs)
            ),
        output:
            responses=batch.paths(layout.RESPONSES),
        log:
            batch.log("logs/{dataset}/import_responses/{subject}.log"),
        wildcard_constraints:
            **batch.constraints,
        conda:
            "../../envs/analysis.yaml"
        threads: 1
        resources:
            **sized(batch.cost(lambda w: PLAN[w.dataset].import_cost(w.subject))),
        params:
            settings=batch.each(lambda w: PLAN[w.dataset].import_params(w.subject)),
            code=code("import_responses.py", batch.each(lambda w: IMPORTED[w.dataset].reader)),
        script:
            "../scripts/import_responses.py"


rule import_human_it_pictures:
    """Take the 92 pictures out of their MATLAB file."""
    input:
        pictures=lambda w: as_inputs([IMPORTED[w.dataset].pictures])[0],
    output:
        stimuli=human_it.STIMULI,
    log:
        "logs/{dataset}/import_human_it_pictures.log",
    wildcard_constraints:
        dataset=one_of(name for name, each in IMPORTED.items() if each.kind == "human_it"),
    conda:
        "../../envs/analysis.yaml"
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        code=code("import_human_it_pictures.py"),
    script:
        "../scripts/import_human_it_pictures.py"
