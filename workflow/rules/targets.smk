include: "targets_inputs.smk"


rule tables:
    """The result tables and their provenance, without figures."""
    input:
        all_tables,
        all_provenance,


rule download:
    """Everything that needs the network."""
    input:
        all_downloads,
