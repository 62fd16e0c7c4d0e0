# A first look at NSD on a laptop: one subject, five sessions and five seeds. It is too small for
# conclusions, but its quality page shows whether the real files are read correctly.

datasets:
  - name: nsd-quick
    kind: nsd
    accept_terms: false   # Set to true after https://forms.gle/xue2bCdM9LaFNMeb7
    subjects: [1]
    sessions: 5
    regions: [V1, hV4]

populations:
  # Trained here on CIFAR-10 (170 MB), where the zoo would be a download of gigabytes.
  # CIFAR-10's server can take an hour. If you have a copy, name it in place of `cifar10`:
  # /data/cifar-10-python.tar.gz, or any folder of images with a subfolder for each class.
  - name: small-resnet
    train: {images: cifar10}
    seeds: [1, 2, 3, 4, 5]
    pooling: {kind: mean, grid: 3}
