"""Where the workflow's own files are, and where it puts what it computes."""

from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the library; a checkout has the library inside the workflow.
WORKFLOW_ROOT = LIBRARY / "bundle" if (LIBRARY / "bundle").is_dir() else LIBRARY.parents[2]

RESPONSES = "results/{dataset}/responses/{subject}.h5"
ACTIVATIONS = "results/{dataset}/activations/{population}/{stimulus_set}/{seed}.h5"
SCORES = "results/{dataset}/scores/{subject}/{population}/{basis}.h5"
SUMMARY = "results/{dataset}/scores/{subject}/{population}/{basis}.summary.h5"
COMPONENTS = "results/{dataset}/scores/{subject}/components.h5"
PREDICTIONS = "results/{dataset}/predictions/{subject}/{population}.h5"
DECOMPOSITIONS = "results/{dataset}/decompositions/{subject}/{population}.h5"
SUBJECT_TABLE = "results/{dataset}/tables/{subject}/{population}/{basis}.tsv"
# In place of a subject's name, which cannot start with an underscore.
BETWEEN_SUBJECTS = "_between"
TABLES = ("reliability", "pooled", "gap", "plan", "learning", "comparison", "ranking")
TABLE = "results/{dataset}/{table}.tsv"
