def all_report_files(wildcards):
    return []
