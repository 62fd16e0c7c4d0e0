import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from integrated_reliability.errors import InputError
from integrated_reliability.images.resizing import resize_picture
from integrated_reliability.networks import hugging_face
from integrated_reliability.networks.extractor import pooled_activations
from integrated_reliability.networks.layers import describe_layers
from integrated_reliability.networks.processors import measure_processor
from integrated_reliability.networks.published import complete_preprocess, download_weights, find
from integrated_reliability.networks.runtime import as_input
from tests.support.hub import COMMIT, TOKENS, save_vit, serve_hub
from tests.support.networks import normalised, pixels, source

NAME, FOLDER = "hf/lab/tiny", Path("hub/lab/tiny")
HALVES = {"mean": [0.5] * 3, "std": [0.5] * 3}
IMAGES = pixels(3, 16)


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hugging_face._fetch_card.cache_clear()
    with serve_hub(tmp_path / "hub") as (url, files):
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", url)
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        yield files


def downloaded(name=NAME, **keys):
    """Download the model, then take the Hub and its cache away."""
    population = source(architecture=name, **keys)
    download_weights(name, "DEFAULT", population.downloads[0])
    for folder in ("hub", "cache"):
        shutil.rmtree(folder)
    hugging_face._fetch_card.cache_clear()
    return population


def loaded(population):
    seed = population.seeds[0]
    path = population.weights_file(seed).path
    return population.load(population.architecture, population.weights(seed), path)


def edit_config(**changes):
    config = json.loads((FOLDER / "config.json").read_text())
    (FOLDER / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize("shard", ["5GB", "10KB"])
def test_a_download_gives_the_models_own_hidden_states_offline(shard):
    reference = save_vit(FOLDER, max_shard_size=shard)
    population = downloaded()
    assert population.inspect({}).problems == []
    preprocess = complete_preprocess(population.preprocess, population.published)
    found = pooled_activations(loaded(population), IMAGES, [], {}, preprocess)
    states = reference(normalised(IMAGES, HALVES), output_hidden_states=True).hidden_states
    for ours, theirs in zip(found.values(), states, strict=True):
        np.testing.assert_allclose(ours, theirs[:, 1:].mT.flatten(1).detach(), atol=1e-5)


def test_layers_and_the_check_need_no_weights(asked):
    save_vit(FOLDER)
    assert "left out: vit.embeddings, vit." in describe_layers(NAME)
    found = source(architecture=NAME, pooling={"tokens": "class"}).inspect({})
    assert found.problems == []
    assert "".join(found.findings).count("class token, 16 units") == 3
    assert "model.safetensors" not in asked


def test_untrained_and_fine_tuned_seeds_work_offline():
    save_vit(FOLDER)
    tuned = [save_vit(Path(f"runs/{seed}"), seed) for seed in (1, 2)]
    assert downloaded(pretrained=False, seeds=[1, 2]).inspect({}).problems == []
    population = source(
        architecture=NAME, checkpoints="runs/*/model.safetensors", preprocess=HALVES | {"size": 16}
    )
    assert population.inspect({}).problems == []
    inputs = normalised(IMAGES)
    torch.testing.assert_close(loaded(population)(inputs).logits, tuned[0](inputs).logits)


@pytest.mark.parametrize("with_tokenizer", [False, True])
def test_a_model_of_images_and_text_gives_its_image_encoder(with_tokenizer):
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.CLIPConfig(
        text_config=text | {"intermediate_size": 8}, vision_config=TOKENS
    )
    model = transformers.CLIPModel(config).eval()
    model.save_pretrained(FOLDER)
    processor = transformers.CLIPImageProcessorPil(size=16, crop_size=16)
    if with_tokenizer:
        processor = transformers.CLIPProcessor(processor, transformers.CLIPTokenizer())
    processor.save_pretrained(FOLDER)
    assert (FOLDER / "preprocessor_config.json").exists() is not with_tokenizer
    inputs = normalised(IMAGES)
    expected = model.vision_model(inputs).pooler_output
    torch.testing.assert_close(loaded(downloaded())(inputs).pooler_output, expected)


def published(model, **pooling):
    """Upload a model, download it, and record its main blocks."""
    model.eval().save_pretrained(FOLDER)
    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(FOLDER)
    return list(pooled_activations(loaded(downloaded()), IMAGES, [], pooling, HALVES).values())


def assert_states(found, states):
    for ours, theirs in zip(found, states, strict=True):
        np.testing.assert_allclose(ours, theirs.flatten(1).detach(), atol=1e-5)


def test_dino_needs_no_pooler():
    model = transformers.ViTModel(transformers.ViTConfig(**TOKENS), add_pooling_layer=False)
    found = published(model)
    states = model(normalised(IMAGES, HALVES), output_hidden_states=True).hidden_states
    assert_states(found, [state[:, 1:].mT for state in states])


def test_mae_sees_every_patch_in_its_place():
    decoder = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.ViTMAEConfig(**TOKENS, **{f"decoder_{k}": v for k, v in decoder.items()})
    model = transformers.ViTMAEForPreTraining(config)
    found = published(model)
    model.config.mask_ratio = 0.0
    shuffled = model.vit(normalised(IMAGES, HALVES), output_hidden_states=True)
    places = shuffled.ids_restore[..., None]
    assert_states(found, [s[:, 1:].take_along_dim(places, 1).mT for s in shuffled.hidden_states])
    (problem,) = source(architecture=NAME, arguments={"mask_ratio": 0.5}).inspect({}).problems
    assert "Remove `mask_ratio`" in problem


def test_a_distilled_model_gives_its_class_tokens_and_no_classifier():
    model = transformers.DeiTForImageClassificationWithTeacher(transformers.DeiTConfig(**TOKENS))
    found = published(model, tokens="class")
    states = model(normalised(IMAGES, HALVES), output_hidden_states=True).hidden_states
    assert_states(found, [state[:, 0] for state in states[1:]])


def test_a_commit_is_fetched_kept_apart_and_recorded(monkeypatch):
    def fetch(name, file, revision):
        revisions.add(revision)
        return from_hub(name, file, revision=revision)

    revisions, from_hub = set(), huggingface_hub.hf_hub_download
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fetch)
    save_vit(FOLDER)
    population = downloaded(f"{NAME}@{COMMIT}")
    assert revisions == {COMMIT}
    assert population.inspect({}).problems == []
    assert population.downloads != source(architecture=NAME).downloads
    assert find(population.published).full_name == f"{NAME}@{COMMIT}"


def test_a_text_model_is_pointed_to_features():
    transformers.GPT2Config(architectures=["GPT2LMHeadModel"]).save_pretrained(FOLDER)
    (problem,) = source(architecture=NAME).inspect({}).problems
    assert "takes no images" in problem
    assert "`features`" in problem


@pytest.mark.parametrize("layers", [2, 4])
def test_weights_that_do_not_fill_the_model_exactly_are_refused(layers):
    save_vit(FOLDER)
    edit_config(num_hidden_layers=layers)
    (problem,) = downloaded().inspect({}).problems
    assert ("it lacks" if layers == 4 else "it has no place for") in problem


def test_a_repositorys_code_and_pickles_are_never_fetched(asked):
    torch.save(save_vit(FOLDER).state_dict(), FOLDER / "pytorch_model.bin")
    (FOLDER / "model.safetensors").unlink()
    (FOLDER / "own.py").write_text("raise SystemExit")
    edit_config(auto_map={"AutoModel": "own.Own", "AutoImageProcessor": "own.Processor"})
    with pytest.raises(InputError, match="no weights in safetensors"):
        downloaded()
    shutil.copytree(FOLDER, "hub/lab/custom")
    edit_config(architectures=["Own"])
    shutil.copy(FOLDER / "config.json", "hub/lab/custom")
    assert "own code is never run" in source(architecture="hf/lab/custom").inspect({}).problems[0]
    assert not {"own.py", "pytorch_model.bin"} & set(asked)


def test_a_wrong_name_or_argument_and_a_model_without_images_are_named():
    def problem(name, **keys):
        return source(architecture=name, **keys).inspect({}).problems[0]

    save_vit(FOLDER)
    shutil.copytree(FOLDER, "hub/lab/text", ignore=shutil.ignore_patterns("preprocessor*"))
    assert "Check the name" in problem("hf/lab/other")
    assert "no vision model" in problem("hf/lab/text")
    assert "Correct `arguments`" in problem(NAME, arguments={"num_hidden_layers": "two"})
    assert "has no 'num_layer'" in problem(NAME, arguments={"num_layer": 2})


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("ViT", {}),
        ("Bit", {"size": {"shortest_edge": 256}}),
        ("CLIP", {}),
        ("ConvNext", {"size": {"shortest_edge": 224}}),
        ("ConvNext", {"size": {"shortest_edge": 384}}),
        ("DeiT", {}),
        ("MobileViT", {"size": {"shortest_edge": 288}}),
        ("EfficientNet", {"size": {"height": 224, "width": 224}}),
    ],
)
def test_crop_own_is_the_processor(family, settings):
    processor = getattr(transformers, f"{family}ImageProcessorPil")(**settings)
    own, crop = measure_processor(processor)
    preprocess = own | crop | {"crop": "own"}
    for height, width in ((425, 425), (333, 500), (480, 271)):
        picture = Image.fromarray(pixels(1, 500, seed=1)[0, :height, :width])
        expected = processor(picture, return_tensors="pt").pixel_values
        found = as_input(resize_picture(picture, preprocess)[None], preprocess)
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_the_whole_image_is_the_default_and_a_crop_that_cannot_be_followed_is_refused():
    save_vit(FOLDER)
    transformers.BitImageProcessorPil(size=16, do_center_crop=False).save_pretrained(FOLDER)
    assert (
        "the whole image (fit: stretch) at 16 px"
        in source(architecture=NAME).inspect({}).findings[1]
    )
    (problem,) = source(architecture=NAME, preprocess={"crop": "own"}).inspect({}).problems
    assert "Remove `crop: own`" in problem
