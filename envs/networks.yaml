channels:
  - conda-forge
dependencies:
  - python=3.11
  - h5py=3.16.0
  - huggingface_hub=1.32.0
  - jsonschema=4.26.0
  - numpy=2.4.6
  - pandas=3.0.6
  - pillow=12.3.0
  - pytorch=2.13.0
  - pyyaml=6.0.3
  - safetensors=0.8.0
  - scipy=1.17.1
  - timm=1.0.27
  - torchvision=0.28.0
  - tqdm=4.70.1
  - transformers=5.17.0
