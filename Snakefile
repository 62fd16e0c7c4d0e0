import gc
import os
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")
# Searching Snakemake's own modules for garbage would take an eighth of a short run.
if not gc.get_freeze_count():
    gc.freeze()

ROOT = Path(str(workflow.current_basedir))
SCRIPTS = ROOT / "workflow" / "scripts"
# The library beside the scripts wins over an installed one.
sys.path.insert(0, str(SCRIPTS))


include: "workflow/rules/common.smk"
include: "workflow/rules/datasets.smk"
include: "workflow/rules/nsd.smk"
include: "workflow/rules/demo.smk"
include: "workflow/rules/networks.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/maps.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/validation.smk"


rule tables:
    """The result tables and their provenance, without figures."""
    input:
        readable_inputs,
        expand("results/{dataset}/{table}.tsv", dataset=DATASETS, table=layout.TABLES),
        rules.tabulate_ranking.output if len(DATASETS) > 1 else [],
        expand("results/{dataset}/provenance.json", dataset=DATASETS),


rule predictions:
    """Each population's held-out predictions of each subject's channels."""
    input:
        readable_inputs,
        lambda w: [path for name in DATASETS for path in PLAN[name].predictions],


rule download:
    """Everything that needs the network."""
    input:
        lambda w: PLAN.downloads,


rule all:
    """Everything that is configured."""
    default_target: True
    input:
        rules.tables.input,
        lambda w: PLAN.extra_targets,
        rules.simulation.input,
        expand("results/{dataset}/figures/{name}.png", dataset=DATASETS, name=layout.FIGURES),
        expand("results/{dataset}/findings.html", dataset=DATASETS),
        rules.draw_across_datasets.output if len(DATASETS) > 1 else [],


onstart:
    # Now, so that cluster jobs need not read every input again.
    save_hashes()


onsuccess:
    startup.tell_findings(ENGINE.outputs())


onerror:
    startup.repeat_errors(ENGINE.failed_logs())


ENGINE.supervise(PLAN)
