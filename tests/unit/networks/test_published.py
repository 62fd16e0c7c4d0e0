import re

import pytest
import timm
import torch
import yaml
from PIL import Image
from torchvision import models

from integrated_reliability.errors import InputError
from integrated_reliability.images.resizing import resize_picture
from integrated_reliability.networks.architectures import build
from integrated_reliability.networks.layers import describe_layers
from integrated_reliability.networks.published import (
    complete_preprocess,
    download_weights,
    find,
    require_stated_input,
)
from integrated_reliability.networks.runtime import as_input
from integrated_reliability.networks.sources.architectures import Pretrained
from tests.support.networks import PREPROCESS, ZOO, pixels, source, write_lab

PICTURE = Image.fromarray(pixels(1, 301)[0, :187])


def network_input(**keys):
    network = source(**keys)
    preprocess = complete_preprocess(network.preprocess, network.published)
    return as_input(resize_picture(PICTURE, preprocess)[None], preprocess)[0]


@pytest.mark.parametrize(
    "name", ["resnet18.a1_in1k", "vit_base_patch16_224", "convnextv2_base.fcmae_ft_in22k_in1k_384"]
)
def test_crop_own_is_timms_transform(name):
    config = timm.data.resolve_data_config(pretrained_cfg=timm.get_pretrained_cfg(name).to_dict())
    expected = timm.data.create_transform(**config)(PICTURE)
    found = network_input(architecture=f"timm/{name}", preprocess={"crop": "own"})
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("weights", ["IMAGENET1K_V1", "IMAGENET1K_V2"])
def test_crop_own_is_torchvisions_transform(weights):
    found = network_input(architecture="resnet50", pretrained=weights, preprocess={"crop": "own"})
    torch.testing.assert_close(found, models.ResNet50_Weights[weights].transforms()(PICTURE))


def test_a_pretrained_network_sees_the_whole_image_at_its_own_size_and_scale():
    from torchvision.transforms.functional import to_tensor

    expected = 2 * to_tensor(PICTURE.resize((224, 224), Image.Resampling.BICUBIC)) - 1
    torch.testing.assert_close(network_input(architecture="vit_base_patch16_224"), expected)


@pytest.mark.parametrize(
    ("name", "full_name"),
    [
        ("resnet18", "torchvision/resnet18.IMAGENET1K_V1"),
        ("resnet50.IMAGENET1K_V1", "torchvision/resnet50.IMAGENET1K_V1"),
        ("resnet18.a1_in1k", "timm/resnet18.a1_in1k"),
        ("timm/resnet18.tv_in1k", "timm/resnet18.tv_in1k"),
    ],
)
def test_names_resolve_to_one_library(name, full_name):
    assert find({"name": name}).full_name == full_name


@pytest.mark.parametrize(
    ("name", "guess"), [("alexnett", "torchvision/alexnet"), ("timm/resnet18.a1_in1", "a1_in1k")]
)
def test_a_misspelt_model_gets_a_suggestion(name, guess):
    with pytest.raises(InputError, match=f"Did you mean '{guess}'"):
        find({"name": name})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:auxiliary heads")
def test_stored_weights_give_the_network_that_torchvision_builds(tmp_path, monkeypatch):
    # GoogLeNet rescales its input, but only when torchvision loads the weights itself.
    state = models.googlenet(init_weights=False).state_dict()
    for name, tensor in state.items():
        tensor *= 2.5 if name.endswith("conv.weight") else 1
    monkeypatch.setattr(models.WeightsEnum, "get_state_dict", lambda *_, **__: state)
    path = str(tmp_path / "weights.safetensors")
    download_weights("googlenet", "DEFAULT", path)
    architecture = {"name": "googlenet", "arguments": {}, "weights": "DEFAULT"}
    network = Pretrained.load(architecture, {}, path)
    inputs = torch.randn(1, 3, 32, 32)
    torch.testing.assert_close(network(inputs), models.googlenet(weights="DEFAULT").eval()(inputs))
    with pytest.raises(InputError, match="holds torchvision/googlenet"):
        Pretrained.load(architecture | {"name": "resnet18"}, {}, path)


@pytest.mark.parametrize(("name", "auxiliary"), [("googlenet", False), ("inception_v3", True)])
@pytest.mark.filterwarnings("ignore:auxiliary heads")
def test_checkpoints_of_a_model_that_may_rescale_its_input_must_say_so(
    monkeypatch, name, auxiliary
):
    with pytest.raises(InputError, match="transform_input") as refusal:
        require_stated_input({"name": name, "arguments": {}}, PREPROCESS)
    remedy = yaml.safe_load(re.findall("`(.*?)`", str(refusal.value))[0])
    assert remedy["arguments"]["aux_logits"] is auxiliary
    require_stated_input({"name": name, **remedy}, PREPROCESS)
    remedy["arguments"]["init_weights"] = False
    with torch.device("meta"):
        state = models.get_model(name, init_weights=False).state_dict()
        monkeypatch.setattr(models.WeightsEnum, "get_state_dict", lambda *_, **__: state)
        tuned, network = models.get_model(name, weights="DEFAULT"), build({"name": name, **remedy})
    assert list(network.state_dict()) == list(tuned.state_dict())
    inputs = torch.randn(1, 3, 8, 8)
    assert not torch.equal(tuned._transform_input(inputs), inputs)
    assert torch.equal(network._transform_input(inputs), tuned._transform_input(inputs))


def problems_of_checkpoint(tmp_path, name, arguments, **keys):
    path = tmp_path / "seed.pt"
    torch.save(build({"name": name, "arguments": arguments}).state_dict(), path)
    keys |= {"architecture": name, "arguments": arguments, "checkpoints": str(path)}
    return source(**keys).inspect({}).problems


@pytest.mark.parametrize(
    ("name", "layer"), [("torchvision/squeezenet1_1", "features.0"), ("timm/test_resnet", "conv1")]
)
def test_checkpoints_of_a_librarys_model_must_state_their_input(tmp_path, name, layer):
    def problems(classes, **preprocess):
        arguments = {"num_classes": classes} if classes else {}
        keys = {"layers": [layer], "preprocess": preprocess}
        return problems_of_checkpoint(tmp_path, name, arguments, **keys)

    (refusal,) = problems(None, size=32)
    assert "Give 'mean', 'std' under `preprocess`" in refusal
    assert problems(10, size=32, mean=[0.5], std=[0.25]) == []
    suggested = yaml.safe_load(re.findall("`(.*?)`", refusal)[-1])["preprocess"]
    assert problems(10, **suggested | {"size": 32}) == []
    assert suggested.items() <= complete_preprocess({}, {"name": name}).items()


def test_weights_that_were_trained_with_quick_gelu_get_it():
    def activation(**keys):
        arguments = {"depth": 1, "embed_dim": 12, "img_size": 64} | keys.pop("arguments", {})
        name = "timm/vit_base_patch32_clip_224.openai"
        keys |= {"arguments": arguments, "preprocess": {"size": 64}}
        population = source(architecture=name, **keys)
        is_told = "QuickGELU" in "".join(population.inspect({}).findings)
        return type(build(population.architecture).blocks[0].mlp.act).__name__, is_told

    assert activation() == ("QuickGELU", True)
    assert activation(arguments={"act_layer": "gelu"}) == ("GELU", False)
    assert activation(pretrained=False, seeds=[1]) == ("GELU", False)


def test_an_untrained_zoo_network_starts_kaiming_uniform_by_fan_in():
    for module in build({"name": ZOO, "arguments": {}}).modules():
        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            bound = (6 / module.weight[0].numel()) ** 0.5
            assert 0.99 * bound < module.weight.abs().max() <= bound * (1 + 1e-6)


def test_layers_are_listed_with_their_shapes(tmp_path):
    listed = describe_layers(ZOO)
    assert re.search(r"^layer2\.0\.relu@1 +ReLU +128 x 32 x 32$", listed, re.MULTILINE)
    write_lab(tmp_path)
    listed = describe_layers(f"{tmp_path}/labnet.py:LabNet", 10)
    assert re.search(r"^stage2 +Sequential +6 x 6 x 6$", listed, re.MULTILINE)
