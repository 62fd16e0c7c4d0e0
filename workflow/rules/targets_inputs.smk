from snakemake.io import IOFile

from integrated_reliability.networks import plan as networks
from integrated_reliability import startup
from integrated_reliability.pipeline.fingerprint import visible_files


def redo_unrecorded():
    """Force the results that .snakemake/ has no record of, which would pass for up to date."""
    for path in visible_files("results") if os.path.isdir("results") else ():
        recorded = workflow.persistence.metadata(IOFile(str(path)))
        if not recorded and not path.is_relative_to(DOWNLOADS):
            workflow.dag.forcefiles.add(str(path))


def all_tables(wildcards):
    startup.require_plan(SETTINGS)
    redo_unrecorded()
    return expand(layout.TABLE, dataset=DATASETS, table=layout.TABLES)


def all_downloads(wildcards):
    return [
        *(
            path
            for dataset in DATASETS.values()
            for path in plan_of(dataset).downloads(dataset, DOWNLOADS, NEEDS_IMAGES)
        ),
        *(path for entry in POPULATIONS.values() for path in networks.downloads(entry, DOWNLOADS)),
    ]


def everything(wildcards):
    return [
        *all_tables(wildcards),
        *(
            path
            for entry in DATASETS.values()
            for path in plan_of(entry).extra_targets(entry, SETTINGS)
        ),
        *(path for entry in POPULATIONS.values() for path in networks.extra_targets(entry)),
        *all_figures(wildcards),
        *all_report_files(wildcards),
    ]
