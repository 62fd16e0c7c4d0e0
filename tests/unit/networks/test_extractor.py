import copy
import tracemalloc

import numpy as np
import pytest
import torch
from torch import nn

from integrated_reliability.errors import InputError
from integrated_reliability.networks.architectures import build
from integrated_reliability.networks.catalogue import ZOO_LAYERS, ZOO_POOLING
from integrated_reliability.networks.extractor import Extractor, folded, pooled_activations
from integrated_reliability.networks.pooling import Pooler
from integrated_reliability.networks.runtime import find_device, require_device
from integrated_reliability.storage.activations import write_activations
from integrated_reliability.storage.stimuli import open_stimuli, write_stimuli
from tests.support.networks import (
    PREPROCESS,
    ZOO,
    lab_network,
    normalised,
    pixels,
    with_batch_statistics,
    zoo_network,
)

IMAGES = pixels(7)


@pytest.fixture(autouse=True)
def _seeded_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def record(network, *layers, images=IMAGES, **pooling):
    return pooled_activations(network, images, layers, {"kind": "none", **pooling}, PREPROCESS)


def assert_close(found, expected):
    expected = np.asarray(expected).reshape(len(expected), -1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


class Net(nn.Module):
    """A network from a function of itself and its input."""

    def __init__(self, function, **modules):
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x):
        return self.function(self, x)


def two_convolutions(branches):
    def forward(net, x):
        if branches and x.shape[0] > 1000:
            return x
        return net.relu(net.b(net.relu(net.a(x))))

    return Net(forward, a=nn.Conv2d(3, 4, 3), b=nn.Conv2d(4, 5, 3), relu=nn.ReLU(inplace=True))


def test_an_in_place_relu_does_not_overwrite_the_layer_before_it():
    network = nn.Sequential(nn.Flatten(), nn.Identity(), nn.ReLU(inplace=True))
    image = np.array([[[[255, 0, 0]]]], np.uint8)
    found = pooled_activations(network, image, ["1", "2"], {}, {"mean": [2 / 3], "std": [1 / 3]})
    np.testing.assert_allclose(found["1"], [[1, -2, -2]], rtol=1e-6)
    np.testing.assert_allclose(found["2"], [[1, 0, 0]], rtol=1e-6)


@pytest.mark.parametrize("branches", [False, True])
def test_each_call_of_a_reused_module_is_a_layer_whether_or_not_fx_can_trace(branches):
    network = two_convolutions(branches)
    assert Extractor(network, ["a"], {}, PREPROCESS).accelerate() is not branches
    found = record(network, "a", "relu@1", "relu@2")
    first = network.a(normalised(IMAGES))
    assert_close(found["a"], first)
    assert_close(found["relu@1"], first.relu())
    assert_close(found["relu@2"], network.b(first.relu()).relu())


def test_a_reused_module_and_a_misspelt_layer_are_refused_together():
    with pytest.raises(InputError, match=r"(?s)ambiguous.*'relu@1', 'relu@2'.*mean 'relu@1'"):
        record(two_convolutions(False), "relu", "rellu@1")


@pytest.mark.parametrize(
    ("packed", "names"),
    [
        (lambda x: (x, -x), ["0:0", "0:1"]),
        (lambda x: {"maps": x, "more": [None, -x]}, ["0:maps", "0:more:1"]),
    ],
)
def test_each_of_several_arrays_is_a_layer_and_none_is_picked_in_silence(packed, names):
    network = nn.Sequential(Net(lambda _, x: packed(x)))
    with pytest.raises(InputError, match=f"ambiguous.*{names[0]!r}, {names[1]!r}"):
        record(network, "0")
    whole = names[1].replace("0", "output", 1)
    found = record(network, *names, whole)
    for name, sign in zip([*names, whole], (1, -1, -1), strict=True):
        assert_close(found[name], sign * normalised(IMAGES))


@pytest.mark.parametrize("packed", [lambda x: (x, (8, 8), None), lambda x: {"maps": x}])
def test_a_single_array_needs_no_choice_however_it_is_packed(packed):
    found = record(nn.Sequential(Net(lambda _, x: packed(x))), "0")
    assert_close(found["0"], normalised(IMAGES))


def test_a_module_whose_calls_depend_on_the_images_is_refused():
    network = Net(lambda net, x: net.a(net.a(x)) if x.min() > 0 else net.a(x), a=nn.Tanh())
    with pytest.raises(InputError, match="depends on the images"):
        record(network, "a", images=np.full((2, 8, 8, 3), 255, np.uint8))


def test_a_network_left_in_training_mode_gives_the_same_features_in_any_batch():
    together = record(lab_network(1).train(), "stage2")["stage2"]
    alone = record(lab_network(1).train(), "stage2", images=IMAGES[4:5])["stage2"]
    reference = lab_network(1)
    assert_close(together, reference.stage2(reference.stage1(normalised(IMAGES))))
    assert_close(alone, together[4:5])


@pytest.mark.parametrize(
    "layer",
    [nn.BatchNorm2d(3, track_running_stats=False), Net(lambda _, x: nn.functional.dropout(x))],
)
def test_a_layer_that_eval_mode_does_not_steady_is_refused(layer):
    with pytest.raises(InputError, match="from batch to batch"):
        record(nn.Sequential(layer), "0")


@pytest.mark.parametrize(
    ("tap", "depth", "folds"), [("0.0", 1, False), ("0", 1, False), ("1", 2, True), ("2", 3, True)]
)
def test_folding_leaves_a_tapped_layer_as_it_is(tap, depth, folds):
    network = nn.Sequential(nn.Sequential(nn.Conv2d(3, 4, 3)), nn.BatchNorm2d(4), nn.ReLU())
    with_batch_statistics(network).eval()
    assert isinstance(folded(network, [tap])[1], nn.Identity) is folds
    assert_close(record(network, tap)[tap], network[:depth](normalised(IMAGES)))


@pytest.mark.parametrize(
    "forward",
    [
        lambda net, x: net.out(net.norm(y := net.conv(x)) + y),
        lambda net, x: net.out(net.norm(net.conv(x)) * net.conv.weight.sum()),
        lambda net, x: net.out(net.norm(net.conv(x)).view(x.size(0), -1)),
        lambda net, x: net.out(net.norm(net.conv(x)).mean((2, 3), keepdim=True).squeeze()),
    ],
    ids=["second user", "weights read", "view", "squeeze"],
)
def test_networks_that_the_fast_path_could_break_still_give_their_own_result(forward):
    network = Net(forward, conv=nn.Conv2d(3, 4, 3), norm=nn.BatchNorm2d(4), out=nn.Identity())
    with_batch_statistics(network).eval()
    assert_close(record(network, "out", images=IMAGES[:1])["out"], network(normalised(IMAGES))[:1])


def test_the_zoos_nine_layers_are_the_authors_nodes():
    from torchvision.models.feature_extraction import create_feature_extractor

    reference, images = zoo_network(1), pixels(2, 16)
    nodes = ["relu", *(f"layer{stage}.{block}.relu" for stage in (1, 2, 3, 4) for block in (0, 1))]
    expected = create_feature_extractor(copy.deepcopy(reference), nodes)(normalised(images))
    network = build({"name": ZOO, "arguments": {}})
    network.load_state_dict(reference.state_dict())
    extractor = Extractor(network, ZOO_LAYERS, ZOO_POOLING, PREPROCESS | {"size": 16})
    extractor.batch_size = 2
    assert extractor.accelerate()
    (found,) = extractor.batches(images)
    assert sum(values.shape[1] for values in found.values()) == 1984
    for layer, node in zip(ZOO_LAYERS, nodes, strict=True):
        assert_close(found[layer], expected[node].amax((2, 3)))


@pytest.mark.parametrize("kind", ["mean", "max"])
@pytest.mark.parametrize(("grid", "cells"), [(1, 1), (2, 2), (20, 8)])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1), (2, 3, 0, 1)])
def test_maps_are_pooled_on_a_grid_wherever_their_channels_and_images_are(kind, grid, cells, order):
    network = nn.Sequential(nn.Conv2d(3, 5, 1), Net(lambda _, x: x.permute(order)))
    blocks = network[0](normalised(IMAGES)).numpy().reshape(7, 5, cells, 8 // cells, cells, -1)
    assert_close(record(network, "1", kind=kind, grid=grid)["1"], getattr(blocks, kind)((3, 5)))


def test_a_cube_that_may_have_its_channels_last_needs_the_setting():
    network = nn.Sequential(Net(lambda _, x: x.permute(0, 2, 3, 1)), nn.Linear(3, 8))
    with pytest.raises(InputError, match="channel_axis"):
        record(network, "1", kind="mean")
    found = record(network, "1", kind="mean", grid=1, channel_axis="last")["1"]
    assert_close(found, network(normalised(IMAGES)).mean((1, 2)))


@pytest.mark.parametrize("registers", [0, 4])
def test_a_transformer_gives_its_class_token_or_the_mean_of_its_patches(registers):
    arguments = {
        "img_size": 8,
        "patch_size": 2,
        "depth": 2,
        "embed_dim": 12,
        "reg_tokens": registers,
    }
    network = build({"name": "timm/vit_tiny_patch16_224", "arguments": arguments})
    tokens = network.forward_features(normalised(IMAGES))
    assert_close(record(network, "norm", tokens="class")["norm"], tokens[:, 0])
    assert_close(record(network, "norm", kind="mean", grid=1)["norm"], tokens[:, -16:].mean(1))
    quarters = tokens[:, -16:].reshape(7, 2, 2, 2, 2, 12).mean((2, 4)).permute(0, 3, 1, 2)
    assert_close(record(network, "norm", kind="mean", grid=2)["norm"], quarters)
    with pytest.raises(InputError, match="no class token"):
        record(network, "patch_embed", tokens="class")


def test_torchvisions_transformer_gives_its_class_token():
    from torchvision.models import VisionTransformer

    network = VisionTransformer(8, 4, num_layers=1, num_heads=2, hidden_dim=6, mlp_dim=6)
    network.heads = nn.Identity()
    found = record(
        network, "encoder", "encoder.layers.encoder_layer_0.self_attention", tokens="class"
    )
    assert_close(found["encoder"], network(normalised(IMAGES)))


@pytest.mark.parametrize(
    ("name", "arguments", "size"),
    [
        ("hiera_tiny_224", {"img_size": (64, 64), "stages": (1, 1, 1, 1), "embed_dim": 32}, 64),
        ("vit_tiny_r_s16_p8_224", {"img_size": 160, "depth": 1}, 160),
    ],
    ids=["not in row order", "behind a convolutional stem"],
)
def test_measured_tokens_give_timms_own_map(name, arguments, size):
    network, images = build({"name": f"timm/{name}", "arguments": arguments}), pixels(2, size)
    maps = network.forward_intermediates(normalised(images), intermediates_only=True)[:3]
    layers = [f"0.blocks.{number}" for number in range(len(maps))]
    # Inside another module, the model is not known as timm's.
    found = record(nn.Sequential(network), *layers, images=images)
    for layer, expected in zip(layers, maps, strict=True):
        assert_close(found[layer], expected)


class Transformer(nn.Module):
    """16 patches and `extra` other tokens, in the given order."""

    def __init__(self, order, extra):
        super().__init__()
        self.order, self.extra = order, nn.Parameter(torch.randn(1, extra, 24))
        self.embed = nn.Conv2d(3, 24, 2, stride=2)
        self.blocks = nn.Sequential(
            *(nn.TransformerEncoderLayer(24, 2, 32, batch_first=True) for _ in range(3))
        )
        self.first = nn.Identity()

    def tokens(self, x):
        tokens = [self.embed(x).flatten(2).mT, self.extra.expand(len(x), -1, -1)]
        return self.blocks(torch.cat(tokens, 1)[:, self.order])[:, np.argsort(self.order)]

    def forward(self, x):
        return self.first(self.tokens(x)[:, 16:17])


@pytest.mark.parametrize("extra", [0, 1, 4, 9])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_users_tokens_are_pooled_where_they_look(extra, shuffled):
    order = np.random.default_rng(0).permutation(16 + extra) if shuffled else np.arange(16 + extra)
    network = Transformer(order, extra).eval()
    tokens = network.tokens(normalised(IMAGES))
    patches = tokens[:, :16].mT.reshape(7, 24, 4, 4)
    assert_close(record(network, "blocks")["blocks"], patches)
    if extra == 1:
        assert_close(record(network, "blocks", tokens="class")["blocks"], tokens[:, 16])
        return
    with pytest.raises(InputError, match="Identity" if extra else "no class token"):
        record(network, "blocks", tokens="class")
    if extra:
        assert_close(record(network, "first", tokens="class")["first"], tokens[:, 16])


def test_tokens_are_found_on_either_axis():
    network = nn.Sequential(nn.Conv2d(3, 16, 2, stride=2), nn.Flatten(2), nn.Conv1d(16, 16, 1))
    expected = nn.functional.avg_pool2d(network(normalised(IMAGES)).reshape(7, 16, 4, 4), 2)
    assert_close(record(network, "2", kind="mean", grid=2)["2"], expected)
    with pytest.raises(InputError, match="has its channels first"):
        record(network, "2", kind="mean", channel_axis="last")


def test_tokens_that_form_no_map_are_pooled_only_as_stated():
    network = nn.Sequential(nn.Flatten(), nn.Linear(192, 80), nn.Unflatten(1, (16, 5)))
    for pooling in ({"grid": 1}, {"grid": 2, "channel_axis": "last"}):
        with pytest.raises(InputError, match="neither axis is a map"):
            record(network, "2", kind="mean", **pooling)
    found = record(network, "2", kind="mean", grid=1, channel_axis="last")["2"]
    assert_close(found, network(normalised(IMAGES)).mean(1))
    assert_close(record(network, "2", kind="mean")["2"], network(normalised(IMAGES)).mT)


@pytest.mark.parametrize("kind", ["mean", "max"])
def test_overlapping_cells_are_not_pooled_on_an_apple_gpu(kind):
    class OnApple(torch.Tensor):
        is_mps = True

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    maps = torch.randn(2, 1, 8, 8).as_subclass(OnApple)
    for grid, expected in ((2, OnApple), (3, torch.Tensor)):
        assert type(Pooler(0, False, None, (1, 8, 8), (grid, grid), kind)(maps)) is expected


@pytest.mark.parametrize("of_batch", [lambda x: x, lambda x: x.mean(0)])
def test_a_network_that_keeps_state_is_told_so(of_batch):
    def forward(net, x):
        net.state = of_batch(x) + getattr(net, "state", 0)
        return net.out(x + net.state)

    with pytest.raises(InputError, match="Reset any state") as refusal:
        record(Net(forward, out=nn.Identity()), "out", channel_axis="first")
    assert "preprocess" not in str(refusal.value)


def test_a_lack_of_memory_is_told_as_such():
    with pytest.raises(InputError, match="ran out of memory") as refusal:
        record(nn.Sequential(Net(lambda _, x: torch.empty(2**60, dtype=torch.uint8))), "0")
    assert "preprocess" not in str(refusal.value)


def test_a_greyscale_network_gets_luminance():
    from torchvision.transforms.functional import rgb_to_grayscale

    grey = {"mean": [0], "std": [1]}
    network = nn.Sequential(nn.Flatten())
    found = pooled_activations(network, IMAGES, ["0"], {}, grey | {"greyscale": True})["0"]
    np.testing.assert_allclose(
        found, rgb_to_grayscale(normalised(IMAGES, grey)).flatten(1), atol=2e-4
    )


def test_non_finite_activations_are_refused_with_the_image():
    network = nn.Sequential(Net(lambda _, x: 1 / x.flatten(1).max(1).values))
    images = IMAGES.copy()
    images[5] = 0
    with pytest.raises(InputError, match=r"NaN or infinite for the image '5'"):
        pooled_activations(network, images, ["0"], {}, {"mean": [0], "std": [1]})


def test_a_layer_past_the_limit_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"1,605,632 units, or 6\.4 GB for every 1,000 images"):
        record(nn.Sequential(nn.Conv2d(3, 128, 1)), "0", images=pixels(1, 112))


def test_memory_does_not_grow_with_the_images(tmp_path):
    def peak(count):
        names = [str(number) for number in range(count)]
        write_stimuli(tmp_path / "images.h5", names, pixels(count), {})
        extractor = Extractor(
            nn.Sequential(nn.Conv2d(3, 32, 1)), ["0"], {"kind": "none"}, PREPROCESS
        )
        # torch's allocations are not traced, so each batch is copied to where they are.
        with open_stimuli(tmp_path / "images.h5") as (_, stored):
            batches = ({"0": batch["0"].copy()} for batch in extractor.batches(stored, names))
            tracemalloc.start()
            write_activations(tmp_path / "activations.h5", names, batches, {})
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(2000) < 1.2 * peak(200)


@pytest.mark.parametrize(
    "allow",
    [
        lambda: setattr(torch.backends, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends.cudnn.conv, "fp32_precision", "tf32"),
        lambda: torch.set_float32_matmul_precision("medium"),
    ],
)
def test_a_users_file_cannot_leave_tf32_on(allow):
    allow()
    record(nn.Sequential(nn.Flatten()), "0")
    cudnn, mkldnn, matmul = torch.backends.cudnn, torch.backends.mkldnn, torch.backends.cuda.matmul
    switches = (matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv)
    assert {switch.fp32_precision for switch in switches} == {"ieee"}
    assert (matmul.allow_tf32, cudnn.allow_tf32) == (False, False)


def test_a_missing_gpu_is_refused_and_never_replaced_by_the_cpu():
    with pytest.raises(InputError, match="device: cuda:99"):
        find_device("cuda:99")


def test_a_card_without_kernels_is_refused_with_the_build_that_has_them(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(InputError, match=r"no kernel image is available\).*V100.*cu126"):
        require_device("cuda")
    require_device("cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_gives_the_features_of_the_cpu():
    arguments = (pixels(4, 64), ZOO_LAYERS, {"kind": "max"}, PREPROCESS)
    on_gpu = pooled_activations(zoo_network(1), *arguments, device="cuda")
    for layer, values in pooled_activations(zoo_network(1), *arguments).items():
        assert_close(on_gpu[layer], values)
