"""Where the workflow puts what it computes."""

from integrated_reliability.common.layout import ACTIVATIONS as ACTIVATIONS
from integrated_reliability.common.layout import LIBRARY as LIBRARY
from integrated_reliability.common.layout import RESPONSES as RESPONSES

# The Snakefile of every project takes this from here.
from integrated_reliability.common.layout import WORKFLOW_ROOT as WORKFLOW_ROOT

SCORES = "results/{dataset}/scores/{subject}/{population}/{basis}.h5"
SUMMARY = "results/{dataset}/scores/{subject}/{population}/{basis}.summary.h5"
COMPONENTS = "results/{dataset}/scores/{subject}/components.h5"
PREDICTIONS = "results/{dataset}/predictions/{subject}/{population}.h5"
DECOMPOSITIONS = "results/{dataset}/decompositions/{subject}/{population}.h5"
SUBJECT_TABLE = "results/{dataset}/tables/{subject}/{population}/{basis}.tsv"
# In place of a subject's name, which cannot start with an underscore.
BETWEEN_SUBJECTS = "_between"

# Every dataset's tables, and its figures in the order of the report.
TABLES = (
    *("reliability", "pooled", "gap", "plan", "learning", "comparison", "ranking"),
    *("time_course", "added", "missed"),
)
TABLE = "results/{dataset}/{table}.tsv"
FIGURES = ("overview", "figure1")
# These are left out where they would show nothing.
OPTIONAL_FIGURES = (
    *("time_course", "added", "missed", "ranking", "curves", "layers", "similarity", "learning"),
    *("gap", "ranks", "plan", "comparison"),
)
