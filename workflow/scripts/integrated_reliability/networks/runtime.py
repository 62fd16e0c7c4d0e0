"""What training and extraction share: the device, the seeding and the network's input."""

import os
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from integrated_reliability.errors import InputError
from integrated_reliability.networks.catalogue import LUMINANCE


def require_device(name: str) -> None:
    """Refuse a device that this machine lacks, or on which this build of PyTorch cannot compute."""
    device = torch.device(name)
    if device.type == "cpu":
        return
    count = torch.cuda.device_count() if device.type == "cuda" else torch.mps.device_count()
    if (device.index or 0) >= count:
        raise InputError(
            f"The config has `device: {name}`, but PyTorch finds {count} such devices here. "
            "Run the job where there is a GPU and a build of PyTorch for it, or use `device: cpu`."
        )
    # PyTorch also counts the cards that it has no kernels for, or whose driver is too old.
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The config has `device: {name}`, but PyTorch {torch.__version__} cannot compute "
            f"there ({cause}). `device: cpu` works everywhere. A V100, a P100 or an NVIDIA driver "
            "before 580 needs the build for CUDA 12.6: `pip install --force-reinstall "
            "'torch==2.14.*' torchvision --index-url https://download.pytorch.org/whl/cu126`."
        ) from error


def find_device(name: str) -> torch.device:
    """Give the named device, set up for full float32 and repeatable results."""
    require_device(name)
    device = torch.device(name)
    # By default cuDNN convolves in TF32, which keeps three decimal digits, and a user's file may
    # have allowed it elsewhere. PyTorch has two sets of switches, and raises if they disagree.
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    torch.set_float32_matmul_precision("highest")
    cudnn.allow_tf32 = False
    on_gpu = (backends.cuda.matmul, cudnn, cudnn.conv, cudnn.rnn)
    for switch in (backends, *on_gpu, mkldnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn):
        switch.fp32_precision = "ieee"
    if device.type != "cpu":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        cudnn.benchmark = False
    return device


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one thread. The order of a sum, and so its last bits, depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators that a network's constructor may use, and restore them after."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def as_input(
    pixels: np.ndarray, preprocess: Mapping[str, Any], device: torch.device | str = "cpu"
) -> torch.Tensor:
    """Turn uint8 (images, height, width, 3) into (images, channels, height, width), normalised.

    The result is channels-last in memory.
    """
    values = torch.tensor(np.ascontiguousarray(pixels), device=device).float() / 255
    if preprocess.get("greyscale"):
        values = (values * values.new_tensor(LUMINANCE)).sum(-1, keepdim=True)
    values = (values - values.new_tensor(preprocess["mean"])) / values.new_tensor(preprocess["std"])
    if preprocess.get("blue_first"):
        values = values.flip(-1)
    return values.permute(0, 3, 1, 2)
