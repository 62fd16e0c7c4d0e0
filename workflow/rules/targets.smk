include: "targets_inputs.smk"


rule tables:
    """The result tables, without figures."""
    input:
        all_tables,


rule download:
    """Everything that needs the network."""
    input:
        all_downloads,
