"""For every key of every schema: change it, and see which jobs of the plan differ."""

import copy
import functools
import shutil
from collections import Counter
from typing import NamedTuple

import nibabel
import numpy as np
import pytest

from integrated_reliability.common.schemas import DESIGN_KEYS, schema
from integrated_reliability.pipeline.config import SECTIONS
from tests.support import networks, plans, projects
from tests.support.reruns import (
    ACTIVATIONS,
    FEATURES,
    FIGURES,
    FINDINGS,
    JOINED,
    LAYERS,
    MAPS,
    PCS,
    RECORD,
    RESIZED,
    RESPONSES,
    SCORES,
    SIMULATION,
    SPLIT,
    TABLES,
    TRAINING,
)
from tests.support.workflow import ROOT

# No job is run, so nothing reaches these addresses.
SERVER, MIRROR = "http://127.0.0.1:9/first", "http://127.0.0.1:9/second"
STORED = {"store_training_images"} | TRAINING
ASSEMBLED = {"assemble_nsd_responses"} | MAPS | SPLIT
CHECKED = {"check_nsd_subject", "write_nsd_quality_page"} | ASSEMBLED
FETCHED = {"download_nsd_file", "download_nsd_session"} | CHECKED
NSD = {"draw_universality"}
BETAS = {"write_demo_betas", "extract_nsd_session"} | CHECKED
DESIGNED = {"design_demo_experiment", "train_demo_teachers", "link_nsd_stimuli"} | BETAS | RESIZED
LABELLED = {"draw_demo_training_images", "train_demo_teachers"} | BETAS | STORED
UNTRAINED = {"name": "nets", "architecture": "small-resnet", "pretrained": False, "seeds": [1, 2]}


def one_subject(**keys):
    config = projects.lab_config(projects.FEATURES)
    config["datasets"][0]["subjects"] = [{"name": "m1", **keys}]
    return config


def with_dataset(population, **keys):
    return {"datasets": [{"name": "brain", **keys}], "populations": [population]}


CONFIGS = {
    "features": projects.lab_config(projects.FEATURES),
    "geometry": projects.lab_config(projects.FEATURES, bases=["channel", "cka", "rsa"]),
    "arrays": one_subject(
        responses="arrays.npz", variable="a", axes=["images", "repeats", "channels"]
    ),
    "rated": one_subject(responses="m1.npy", trials="m1.csv", channels="rated.csv"),
    "timed": one_subject(
        responses="timed.npy",
        trials="m1.csv",
        axes=["trials", "channels", "time"],
        times={"start": 0, "step": 10},
    ),
    "volumes": one_subject(responses="betas.nii", trials="m1.csv", atlas="atlas.nii"),
    "text": one_subject(responses="rates.csv", trials="m1.csv"),
    "trained": projects.lab_config(projects.TRAINED),
    "others": projects.lab_config(
        {"name": "others", "architecture": "baseline/other-subjects"}, subjects=("m1", "m2")
    ),
    "own": projects.lab_config(networks.LAB_POPULATION),
    "zoo": projects.lab_config(
        {"name": "zoo", "architecture": networks.ZOO, "seeds": [1, 6], "zoo": {"source": SERVER}}
    ),
    "nsd": with_dataset(
        UNTRAINED, kind="nsd", source=SERVER, accept_terms=True, subjects=[1], sessions=2
    ),
    "human_it": with_dataset(UNTRAINED, kind="human_it", source=SERVER) | {"bases": ["rsa"]},
    "rdms": one_subject(rdms="rdms.npz", variable="a", image_table="images.csv")
    | {"bases": ["rsa"]},
    "v4": with_dataset(UNTRAINED, kind="v4", source=SERVER),
    "demo": projects.SMALLEST_DEMO,
}
CONFIGS["arrays"]["datasets"][0]["subjects"][0]["image_table"] = "images.csv"


class Case(NamedTuple):
    project: str
    value: object
    reruns: set
    without: str = ""


def each(project, expected, prefix, **values):
    return {prefix + key: Case(project, value, expected) for key, value in values.items()}


# fmt: off
CASES = {
    # Without brain_pc and model_pc no score is missing, and only what joins them changes.
    "config.bases": Case("features", ["channel"], JOINED),
    "config.downloads": Case("v4", "elsewhere",
                             {"download_recordings", "import_responses"} | SPLIT | RESIZED),
    "config.device": Case("trained", "cuda", TRAINING),
    **each("features", SPLIT, "config.analysis.", seed=1, folds=4),
    **each("geometry", {"score_rsa"} | TABLES, "config.analysis.",
           rsa_distance="cosine", rsa_comparison="spearman"),
    "config.analysis.components": Case("features", 3, PCS),
    "config.analysis.reference_seeds": Case("features", 1, PCS - {"score_brain_pcs"}),
    **each("features", SCORES - {"score_model_pcs", "score_between_subjects"}, "config.analysis.",
           control=False, least_readout_exponent=0.5),
    **each("features", TABLES, "config.verdicts.",
           margin=0.8, false_discovery_rate=0.1, summary_window=[0, 100]),
    **each("features", JOINED, "config.planner.",
           seeds=[3], trials=[4], image_multiples=[3]),

    **each("features", {"draw_simulation"} | FIGURES, "figures.", font="Arial", font_size=9,
           dpi=99),
    **each("features", FIGURES, "figures.", rows=2, points=50),
    "figures.colour_by": Case("features", "layer", {"draw_figures"} | FINDINGS),
    **each("features", SIMULATION, "simulation.",
           seed=1, stimuli=30, dimensions=5, models=3, brains=3, model_exponent=2, brain_exponent=2,
           similarities=[0.1], reliability_range=[0.2, 0.8], reliability_ranges=[[0.2, 0.8]],
           similarity_decay=5, reliability_decay=5),

    "files.name": Case("features", "renamed", RESPONSES | FEATURES),
    "files.images": Case("trained", "other stimuli", RESPONSES | RESIZED),
    "files.subjects.images": Case("trained", "other stimuli", RESPONSES | RESIZED),
    "files.test_images": Case("features", "test.txt", RESPONSES),
    **each("features", RESPONSES, "files.", zscore=False, synthetic=False),
    **each("features", RESPONSES, "files.", missing_values=[-9999], real_values=[0]),
    **each("features", RESPONSES, "files.columns.", image="Image", session=None, group=None,
           channel="unit", region="area", index="number", name="label"),
    "files.subjects.channel_columns": Case("text", ["u1", "u2"], RESPONSES),
    "files.columns.onset": Case("features", "stimulus_on", RESPONSES),
    "files.columns.reliability": Case("rated", "r", RESPONSES),
    **each("timed", RESPONSES, "files.", window=[0, 20], bin_width=20),
    **each("timed", RESPONSES, "files.subjects.", window=[0, 20], bin_width=20),
    **each("timed", RESPONSES, "files.subjects.times.", start=-10, step=5),
    "files.allow_copies": Case("features", True, RESPONSES),
    "files.twins": Case("features", "together", SPLIT),
    "files.drift": Case("features", "remove", SPLIT),
    "files.regions": Case("volumes", ["1"], RESPONSES | MAPS),
    **each("features", RESPONSES, "files.subjects.",
           name="renamed", responses="m2.npy", trials="m2.csv", channels="channels.csv",
           region="V1"),
    **each("arrays", RESPONSES, "files.subjects.",
           variable="b", axes=["images", "channels", "repeats"], image_table="reversed.csv"),
    "files.subjects.image_order": Case("arrays", "sorted", RESPONSES, without="image_table"),
    **each("volumes", RESPONSES | MAPS, "files.subjects.",
           mask="mask.nii", atlas="mask.nii", atlas_labels="labels.csv"),

    "files.subjects.rdms": Case("rdms", "later/rdms.npz",
                                {"import_responses", "decompose_layers", "score_rsa"} | TABLES),

    "files.subjects.rdm_values": Case("rdms", "similarities",
        {"import_responses", "decompose_layers", "score_rsa"} | TABLES),

    "human_it.name": Case("human_it", "renamed",
                          {"import_responses", "import_human_it_pictures", "resize_images",
                           "extract_activations", "decompose_layers", "score_rsa",
                           "score_between_subjects"} | TABLES),
    "human_it.source": Case("human_it", MIRROR, RECORD),

    "v4.name": Case("v4", "renamed", {"import_responses"} | SPLIT | RESIZED),
    "v4.source": Case("v4", MIRROR, RECORD),

    "nsd.name": Case("nsd", "renamed", CHECKED | NSD | RESIZED),
    "nsd.source": Case("nsd", MIRROR, {"download_nsd_stimuli"} | FETCHED | NSD | RESIZED),
    "nsd.accept_terms": Case("nsd", False, RECORD),
    "nsd.subjects": Case("nsd", [1, 2], {"download_nsd_stimuli", "score_between_subjects"}
                         | FETCHED | NSD | RESIZED),
    "nsd.sessions": Case("nsd", 3,
        {"download_nsd_session", "download_nsd_stimuli"} | CHECKED | NSD | RESIZED),
    **each("nsd", FETCHED | NSD, "nsd.", regions=["V1"], space="func1mm", betas="betas_fithrf"),
    "nsd.zscore": Case("nsd", False, ASSEMBLED | NSD),
    "nsd.synthetic": Case("nsd", True, {"write_nsd_quality_page"} | ASSEMBLED | NSD),

    "demo.name": Case("demo", "renamed", {"write_demo_anatomy"} | DESIGNED | (LABELLED - STORED)),
    "demo.subjects": Case("demo", [1, 2], {"write_demo_anatomy", "link_nsd_stimuli",
                                           "score_between_subjects"} | BETAS | RESIZED),
    **each("demo", DESIGNED, "demo.", own_images=70, shared_images=40),
    "demo.sessions": Case("demo", 3, BETAS),
    "demo.voxels": Case("demo", 12, {"write_demo_anatomy"} | BETAS),
    "demo.training_images": Case("demo", 80, LABELLED),
    "demo.teachers": Case("demo", 3, {"train_demo_teachers"} | BETAS),
    "demo.seed": Case("demo", 1, DESIGNED | LABELLED),

    "population.name": Case("own", "renamed", RESIZED),
    **each("own", ACTIVATIONS, "population.",
           architecture="labnet.py:Other", arguments={"width": 5}, checkpoints="later/seed*.pt",
           checkpoint_prefix="student.", layers=["stage1"], synthetic=True),
    "population.architecture_files": Case("own", ["m1.csv"], ACTIVATIONS),
    "population.pretrained": Case("zoo", False, ACTIVATIONS, without="zoo"),
    **each("zoo", {"download_zoo"} | ACTIVATIONS, "population.zoo.",
           source=MIRROR, sha256="0" * 64),
    "population.zoo.epoch": Case("zoo", 30, ACTIVATIONS),
    "population.train.images": Case("trained", "other classes", STORED),
    **each("trained", TRAINING, "population.train.",
           widths=[4, 6], blocks=2, epochs=3, batch_size=4, learning_rate=0.2, weight_decay=0,
           flip=False),
    "population.seeds": Case("trained", [1, 2, 3], TRAINING),
    "population.allow_copies": Case("features", True, LAYERS),
    "population.joint": Case("features", True, LAYERS),
    "population.allow_shared_noise": Case("others", True, {"score_between_subjects"} | SCORES),
    "population.features": Case("features", "later/seed*.npz", FEATURES),
    **each("trained", ACTIVATIONS, "population.pooling.",
           kind="max", grid=2, tokens="class", channel_axis="first"),
    **each("trained", STORED | RESIZED, "population.preprocess.",
           size=16, fit="pad", interpolation="nearest", background=[0, 0, 0]),
    "population.preprocess.crop": Case("trained", 0.5, RESIZED),
    **each("trained", TRAINING, "population.preprocess.", mean=[0.1], std=[0.9]),
    "population.preprocess.greyscale": Case("grey", True, TRAINING),
}
# fmt: on
CONFIGS["grey"] = projects.lab_config(
    projects.TRAINED | {"preprocess": {"size": 8, "mean": [0.5], "std": [0.2]}}
)


def keys_of(rules, prefix):
    for key, rule in rules["properties"].items():
        inner = rule if "properties" in rule else rule.get("items", rule)
        if "properties" in inner:
            yield from keys_of(inner, f"{prefix}.{key}")
        elif "const" not in rule:
            yield f"{prefix}.{key}"


def changed(config, key, case):
    config = copy.deepcopy(config)
    name, *steps, last = key.split(".")
    if name == "config":
        entry = config
    elif name in SECTIONS:
        entry = config.setdefault(name, {})
    else:
        entry = config["populations" if name == "population" else "datasets"][0]
    for step in steps:
        entry = entry[step][0] if step == "subjects" else entry.setdefault(step, {})
    entry.pop(case.without, None)
    entry[last] = case.value
    return config


def write_inputs(folder):
    projects.write_lab(folder, subjects=("m1", "m2"))
    shutil.copytree(folder / "features", folder / "later")
    (folder / "labnet.py").write_text(networks.LABNET)
    (folder / "seeds").mkdir()
    # The demo's population goes on naming this file when its dataset is renamed.
    training_images = folder / CONFIGS["demo"]["populations"][0]["train"]["images"]
    training_images.parent.mkdir(parents=True)
    training_images.touch()
    for name in ("seeds/seed1.pt", "seeds/seed2.pt", "later/seed1.pt", "later/seed2.pt"):
        (folder / name).write_text(name)
    networks.write_images(folder / "other stimuli", networks.pixels(40, seed=1))
    networks.write_classes(folder / "other classes", seed=5)
    names = sorted(path.name for path in (folder / "stimuli").iterdir())
    (folder / "images.csv").write_text("\n".join(["image", *names]))
    (folder / "test.txt").write_text("\n".join(names[:10]))
    (folder / "reversed.csv").write_text("\n".join(["image", *reversed(names)]))
    (folder / "channels.csv").write_text("\n".join(["channel", *"abcdef"]))
    (folder / "rated.csv").write_text("\n".join(["channel,r", *(f"{c},0.5" for c in "abcdef")]))
    rates = np.load(folder / "m1.npy")[:, :3]
    np.savetxt(folder / "rates.csv", rates, header="u1 u2 u3", comments="")
    (folder / "labels.csv").write_text("index,name\n1,V1\n2,V2\n")
    np.save(folder / "timed.npy", np.zeros((80, 3, 4)))
    np.savez(folder / "arrays.npz", a=np.zeros((40, 2, 3)), b=np.ones((40, 2, 3)))
    for seed, name in enumerate(("rdms.npz", "later/rdms.npz")):
        np.savez(folder / name, a=np.random.default_rng(seed).random((2, 40 * 39 // 2)))
    atlas = np.arange(24, dtype=np.int16).reshape(2, 3, 4) % 3
    volumes = {"atlas": atlas, "mask": np.sign(atlas), "betas": np.zeros((2, 3, 4, 80))}
    for name, values in volumes.items():
        nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), folder / f"{name}.nii")


@pytest.fixture(scope="module")
def reruns(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)

    @functools.cache
    def before(project, large):
        return plans.jobs(folder, CONFIGS[project], large=large)

    def stale(project, config, *, large):
        return plans.stale(before(project, large), plans.jobs(folder, config, large=large))

    return stale


def test_every_key_has_a_case():
    names = [path.name.split(".")[0] for path in (ROOT / "workflow" / "schemas").iterdir()]
    keys = {key for name in names for key in keys_of(schema(name), name)}
    # These stand for the schemas of their own, and a dataset's `kind` chooses among those.
    keys -= {f"config.{key}" for key in (*SECTIONS, "populations")}
    keys -= {"config.datasets.name", "config.datasets.kind"}
    # Every kind has these from one place, so `files` stands for all.
    shared = {key for key in keys if key.rpartition(".")[2] in DESIGN_KEYS}
    keys -= {key for key in shared if not key.startswith("files.")}
    assert keys == set(CASES)


@pytest.mark.parametrize("key", CASES)
def test_a_key_reruns_what_depends_on_it_and_nothing_else(reruns, key):
    case = CASES[key]
    config = changed(CONFIGS[case.project], key, case)
    assert reruns(case.project, config, large=True) == case.reruns


@pytest.mark.parametrize("key", [key for key in CASES if key.startswith("config.")])
def test_the_same_holds_for_the_shared_jobs_of_a_small_study(reruns, key):
    case = CASES[key]
    scoring = {rule for rule in case.reruns if rule.startswith(("score_", "decompose_"))}
    expected = case.reruns - scoring
    if scoring or key == "config.bases":
        expected |= {"score"} | TABLES
    assert reruns(case.project, changed(CONFIGS[case.project], key, case), large=False) == expected


def test_the_folds_do_not_apply_to_a_dataset_with_a_test_set(reruns):
    assert reruns("nsd", CONFIGS["nsd"] | {"analysis": {"folds": 3}}, large=True) == RECORD


def test_a_new_model_in_a_small_study_refits_no_other(tmp_path):
    projects.write_lab(tmp_path, subjects=("m1", "m2"))
    populations = [projects.FEATURES, projects.FEATURES | {"name": "new"}]
    before, after = (
        plans.jobs(tmp_path, projects.lab_config(*own, subjects=("m1", "m2")), large=False)
        for own in (populations[:1], populations)
    )
    fitted = {path: job for path, job in before.items() if path.endswith(".h5")}
    assert fitted.items() <= after.items()
    assert Counter(job.rule for job in set(after.values())) == dict.fromkeys(
        {"import_responses"} | TABLES | SIMULATION, 1
    ) | {"import_features": 2, "score": 2}
