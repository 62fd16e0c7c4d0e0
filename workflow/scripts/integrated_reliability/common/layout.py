"""Where the workflow's own files are, and where it stores responses and activations."""

from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the library; a checkout has the library inside the workflow.
WORKFLOW_ROOT = LIBRARY / "bundle" if (LIBRARY / "bundle").is_dir() else LIBRARY.parents[2]

RESPONSES = "results/{dataset}/responses/{subject}.h5"
ACTIVATIONS = "results/{dataset}/activations/{population}/{stimulus_set}/{seed}.h5"
