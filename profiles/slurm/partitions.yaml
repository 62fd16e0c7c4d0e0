# Rename these to partitions that `sinfo` lists. A job goes to the one that fits it best, and to
# the cluster's default partition if none does. Each also takes max_runtime and max_mem_mb.
partitions:
  cpu:
    max_gpu: 0
  # For training and activations, when the config has `device: cuda`.
  gpu:
    max_gpu: 1
