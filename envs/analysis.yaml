channels:
  - conda-forge
dependencies:
  - python=3.11
  - charset-normalizer=3.5.2
  - h5py=3.16.0
  - jinja2=3.1.6
  - jsonschema=4.26.0
  - matplotlib-base=3.11.2
  - nibabel=5.4.2
  - numpy=2.4.6
  - pandas=3.0.6
  - pillow=12.3.0
  - python-calamine=0.6.1
  - pyyaml=6.0.3
  - safetensors=0.8.0
  - scipy=1.17.1
  - seaborn-base=0.13.2
  - tqdm=4.70.1
