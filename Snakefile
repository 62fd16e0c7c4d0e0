import os
import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

ROOT = Path(str(workflow.current_basedir))
SCRIPTS = ROOT / "workflow" / "scripts"
# The library beside the scripts wins over an installed one.
sys.path.insert(0, str(SCRIPTS))


include: "workflow/rules/common.smk"
include: "workflow/rules/files.smk"
include: "workflow/rules/v4.smk"
include: "workflow/rules/nsd.smk"
include: "workflow/rules/demo.smk"
include: "workflow/rules/networks.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"
include: "workflow/rules/validation.smk"
include: "workflow/rules/hooks.smk"


rule all:
    """Everything that is configured."""
    default_target: True
    input:
        everything,
