"""Synthetic scores, their tables and a checkpoint, as each version of the formats has them."""

from dataclasses import replace

import pandas as pd
import pytest

from integrated_reliability.analysis.store import read_scores, sketch_readers
from integrated_reliability.common.analysis_settings import AnalysisOptions
from integrated_reliability.common.schemas import resolve_options
from integrated_reliability.notebook import Results
from integrated_reliability.storage.responses import read_responses
from integrated_reliability.storage.tables import read_table
from tests.support.workflow import ROOT

V1 = ROOT / "tests" / "stored" / "v1"
V2, V3 = V1.with_name("v2"), V1.with_name("v3")
SCORES = [V1 / "scores" / f"{name}.h5" for name in ("channel", "brain_pc", "model_pc", "between")]


@pytest.mark.parametrize("name", ["reliability", "pooled", "gap", "plan", "comparison"])
def test_scores_give_the_tables_that_they_gave(name):
    options = AnalysisOptions.of(resolve_options({"planner": {"seeds": [5], "trials": [6]}}))
    table = getattr(Results(list(read_scores(SCORES)), options), name)
    released = read_table(V1 / "scores" / f"{name}.tsv")
    assert len(released) >= 3
    # Verdicts and forecasts now rest on asymptotes, which these scores do not hold.
    released = released.drop(columns=released.filter(regex="verdict|reason|gain|next|similarity"))
    withdrawn = released.filter(regex="^(control|fitting_error|mismatch)").columns
    table.loc[table["basis"] == "model_pc", withdrawn] = float("nan")
    pd.testing.assert_frame_equal(table[released.columns], released, check_dtype=False, atol=1e-5)


def test_their_tables_lose_only_the_verdicts_on_decoding():
    path = V1 / "scores" / "pooled.tsv"
    stored, table = pd.read_csv(path, sep="\t"), read_table(path)
    decoded = table["basis"] == "model_pc"
    assert stored["control"][decoded].notna().any()
    assert table["control"][decoded].isna().all()
    assert set(table["verdict"][decoded]) == {"undetermined"}
    assert table["verdict"][~decoded].tolist() == stored["verdict"][~decoded].tolist()


def test_one_path_is_read_like_a_list_of_one():
    assert len(list(read_scores(str(SCORES[0])))) == len(list(read_scores(SCORES[:1]))) > 0


def test_their_controls_name_their_method():
    methods = {scored.pools.key.basis: scored.control.method for scored in read_scores(SCORES)}
    assert set(methods.values()) == {"planted"}


def test_their_rows_ask_for_a_new_run_in_place_of_a_verdict():
    pooled = Results(list(read_scores(SCORES)), AnalysisOptions.of(resolve_options({}))).pooled
    assert set(pooled["verdict"]) == {"undetermined"}
    assert pooled["reason"].str.contains("run again").all()


@pytest.mark.parametrize("name", ["reliability", "pooled", "learning", "ranking"])
def test_scores_of_version_2_give_their_asymptotes_and_verdicts(name):
    scores = list(read_scores([V2 / "scores.h5"]))
    table = getattr(Results(scores, AnalysisOptions.of(resolve_options({}))), name)
    stored = read_table(V2 / f"{name}.tsv")
    assert set(stored["layer"]) == {"=layer"}
    assert stored["brain_asymptote"].notna().any()
    columns = [*stored.select_dtypes("number").dropna(axis=1, how="all"), "layer", "basis"]
    # Asymptotes now end at 0 and 1, and their differences are paired.
    columns = [name for name in columns if "asymptote_difference_" not in name]
    bounded = stored.filter(regex="asymptote(_low|_high)?$").columns
    stored[bounded] = stored[bounded].clip(0, 1)
    columns += list(stored.filter(["dimension", "verdict"]))
    pd.testing.assert_frame_equal(table[columns], stored[columns], check_dtype=False, atol=1e-5)


@pytest.mark.parametrize("name", ["pooled", "added", "time_course"])
def test_scores_of_version_3_give_their_tables(name):
    sketches = sketch_readers(V3 / "scores.h5")
    scores = [
        replace(one, sketch=sketches[one.pools.key]()) for one in read_scores(V3 / "scores.h5")
    ]
    table = getattr(Results(scores, AnalysisOptions.of(resolve_options({}))), name)
    stored = read_table(V3 / f"{name}.tsv").select_dtypes("number").dropna(axis=1, how="all")
    assert len(stored) >= 2
    pd.testing.assert_frame_equal(table[stored.columns], stored, check_dtype=False, atol=1e-4)


def test_responses_with_a_time_axis_open():
    responses = read_responses(V3 / "responses.h5")
    assert responses.times.tolist() == [0, 20]
    assert responses.one_bin(1).values.tolist() == [[2, 3], [6, 7], [10, 11]]


def test_a_trained_checkpoint_computes_what_it_did():
    import torch

    from integrated_reliability.networks.checkpoints import load_trained
    from integrated_reliability.networks.training_record import read_training_record

    path = str(V1 / "checkpoint.safetensors")
    record = read_training_record(path)
    assert (record["seed"], record["classes"], record["recipe"]["widths"]) == (1, 2, [2, 3])
    architecture = {"name": "small-resnet", "arguments": {"widths": [2, 3]}}
    network = load_trained(architecture, path)
    output = network(torch.linspace(-1, 1, 192).reshape(1, 3, 8, 8))
    assert output[0].tolist() == pytest.approx([-0.375935, 0.434347], abs=1e-5)
