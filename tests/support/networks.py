"""Small images, architectures and checkpoints for tests of populations."""

import io
import zipfile

import numpy as np
from PIL import Image

from integrated_reliability.common.schemas import schema, schema_problems, with_defaults
from integrated_reliability.networks.sources.registry import parse_population

PREPROCESS = {"size": 8, "mean": [0.5, 0.4, 0.3], "std": [0.2, 0.25, 0.3]}
ZOO = "zoo/tiny-imagenet-resnet18"
LABNET = """
from torch import nn

from lab_blocks import block


class LabNet(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.stage1, self.stage2 = block(3, width), block(width, 6)
        self.head = nn.Linear(6, 2)

    def forward(self, x):
        return self.head(self.stage2(self.stage1(x)).mean((2, 3)))
"""
LAB_BLOCKS = """
from torch import nn


def block(before, after):
    layers = nn.Conv2d(before, after, 3), nn.BatchNorm2d(after), nn.Dropout(), nn.Tanh()
    return nn.Sequential(*layers)
"""
LAB_POPULATION = {
    "name": "lab",
    "architecture": "labnet.py:LabNet",
    "checkpoints": "seeds/seed*.pt",
    "layers": ["stage1", "stage2"],
    "preprocess": PREPROCESS,
}


def population(**keys):
    """A population as the workflow sees it: valid, and with its defaults."""
    entry = {"name": "nets", **keys}
    assert schema_problems(entry, "population") == []
    return with_defaults(entry, schema("population"))


def source(**keys):
    return parse_population(population(**keys), "resources", "cpu")


def pixels(count, size=8, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, size, size, 3), dtype=np.uint8)


def write_images(folder, pictures):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number:03}.png")


def write_classes(folder, count=20, seed=0):
    """Two classes of noise, one redder and one bluer."""
    for label, channel in (("red", 0), ("blue", 2)):
        pictures = pixels(count, seed=seed + channel) // 2
        pictures[..., channel] += 100
        write_images(folder / label, pictures)


def normalised(pictures, preprocess=PREPROCESS):
    import torch
    from torchvision.transforms import functional

    inputs = torch.stack([functional.to_tensor(picture) for picture in pictures])
    return functional.normalize(inputs, preprocess["mean"], preprocess["std"])


def with_batch_statistics(network, seed=0):
    """Move batch norm away from the identity, as training does."""
    import torch

    generator = torch.Generator().manual_seed(seed)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for tensor in (module.running_mean, module.bias.data):
                tensor.normal_(0, 0.2, generator=generator)
            for tensor in (module.running_var, module.weight.data):
                tensor.uniform_(0.5, 1.5, generator=generator)
    return network


def lab_network(seed):
    import torch

    names = {}
    exec(LAB_BLOCKS + LABNET.replace("from lab_blocks import block", ""), names)
    torch.manual_seed(seed)
    return with_batch_statistics(names["LabNet"](), seed).eval()


def write_lab(folder, seeds=(1, 2)):
    """The files that `LAB_POPULATION` names."""
    import torch

    (folder / "labnet.py").write_text(LABNET)
    (folder / "lab_blocks.py").write_text(LAB_BLOCKS)
    (folder / "seeds").mkdir(exist_ok=True)
    for seed in seeds:
        torch.save(lab_network(seed).state_dict(), folder / "seeds" / f"seed{seed}.pt")


def zoo_network(seed):
    """The zoo's ResNet-18, as its makers define it."""
    import torch
    from torchvision.models.resnet import BasicBlock, ResNet

    torch.manual_seed(seed)
    network = ResNet(BasicBlock, [2, 2, 2, 2], num_classes=200)
    network.conv1 = torch.nn.Conv2d(3, 64, 3, stride=1, padding=1, bias=False)
    network.maxpool = torch.nn.Identity()
    return with_batch_statistics(network, seed).eval()


def zoo_member(seed, epoch=60):
    run = f"NN_tune_trainable_dbca4_{seed - 1:05}_{seed - 1}_seed={seed}_2022-08-23_21-28-42"
    return f"tiny-imagenet_resnet18_kaiming_uniform_subset/{run}/checkpoint_{epoch:06}/checkpoints"


def saved(value, **options):
    import torch

    buffer = io.BytesIO()
    torch.save(value, buffer, **options)
    return buffer.getvalue()


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
