def all_figures(wildcards):
    return []
