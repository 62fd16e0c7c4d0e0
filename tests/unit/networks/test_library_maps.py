"""Library models give their library's own maps, under the names of their modules."""

import pytest
import timm
import torch
import transformers

from integrated_reliability.errors import InputError
from integrated_reliability.networks import tokens
from integrated_reliability.networks.extractor import pooled_activations
from tests.support.hub import TOKENS
from tests.support.networks import PREPROCESS, normalised, pixels

SWIN = {"embed_dim": 6, "depths": [1, 1, 2, 2], "num_heads": [1] * 4, "window_size": 4}
SMALL = {"img_size": 16, "patch_size": 4, "depth": 2, "embed_dim": 12}


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def record(network, images, *layers, **pooling):
    return pooled_activations(network, images, layers, {"kind": "none", **pooling}, PREPROCESS)


def assert_maps(found, maps):
    for ours, theirs in zip(found, maps, strict=True):
        torch.testing.assert_close(torch.tensor(ours), theirs.flatten(1), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "arguments", "size"),
    [
        ("vit_tiny_patch16_224", SMALL | {"reg_tokens": 4}, 16),
        ("hiera_tiny_224", {"img_size": (64, 64), "stages": (1, 1, 1, 1), "embed_dim": 8}, 64),
        ("vit_tiny_r_s16_p8_224", {"img_size": 64, "depth": 1}, 64),
    ],
)
def test_timms_maps_need_no_measuring(monkeypatch, name, arguments, size):
    monkeypatch.delattr(tokens, "_with_weak_weights")
    network, images = timm.create_model(name, **arguments).eval(), pixels(2, size)
    maps = network.forward_intermediates(normalised(images), intermediates_only=True)
    found = record(network, images)
    assert list(found) == ["patch_embed", *(f"blocks.{number}" for number in range(len(maps)))]
    assert_maps(list(found.values())[1:], maps)


def test_hieras_embedding_is_in_rows_though_its_blocks_are_not():
    network = timm.create_model("hiera_tiny_224", img_size=(64, 64), stages=(1,) * 4, embed_dim=8)
    found = record(network, pixels(2, 64), "patch_embed", "patch_embed.proj")
    assert_maps([found["patch_embed"]], [torch.tensor(found["patch_embed.proj"])])


def test_swin_v2_gives_every_stage_as_its_backbone_does():
    config = transformers.Swinv2Config(image_size=128, out_indices=[1, 2, 3, 4], **SWIN)
    backbone, images = transformers.AutoBackbone.from_config(config).eval(), pixels(2, 128)
    network = transformers.Swinv2ForImageClassification(config)
    network.swinv2.load_state_dict(backbone.state_dict(), strict=False)
    maps = backbone(normalised(images)).feature_maps
    assert_maps(list(record(network, images).values())[-1:], maps[-1:])
    last = [f"swinv2.encoder.layers.{n}.blocks.{d - 1}" for n, d in enumerate(SWIN["depths"])]
    assert_maps(record(network, images, *last).values(), maps)


def test_dinov2_gives_the_maps_of_its_backbone():
    config = transformers.Dinov2Config(**TOKENS, out_indices=[0, 1, 2, 3], apply_layernorm=False)
    backbone, images = transformers.AutoBackbone.from_config(config).eval(), pixels(2, 16)
    network = transformers.Dinov2Model(config)
    network.load_state_dict(backbone.state_dict())
    found = record(network, images)
    assert list(found) == ["embeddings", *(f"encoder.layer.{number}" for number in range(3))]
    assert_maps(found.values(), backbone(normalised(images)).feature_maps)


@pytest.mark.parametrize("wrapped", [False, True])
def test_neither_classifier_of_a_distilled_network_is_recorded(wrapped):
    network = timm.create_model("deit_tiny_distilled_patch16_224", **SMALL)
    found = record(torch.nn.Sequential(network) if wrapped else network, pixels(2, 16))
    assert "blocks" in list(found)[-1]
    assert not any("head" in name for name in found)


def test_a_last_vector_does_not_stand_in_for_blocks_that_were_all_refused():
    network = transformers.DeiTModel(transformers.DeiTConfig(**TOKENS))
    wrapped = torch.nn.Sequential(network)
    with pytest.raises(InputError, match=r"no main block.*any may be the class token"):
        record(wrapped, pixels(2, 16), tokens="class")
