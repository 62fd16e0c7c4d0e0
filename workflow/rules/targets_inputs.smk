from integrated_reliability import startup
from integrated_reliability.networks import plan as networks


def all_tables(wildcards):
    startup.require_plan(SETTINGS)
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
