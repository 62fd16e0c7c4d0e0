import json
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd

from integrated_reliability.common.schemas import schema, with_defaults
from integrated_reliability.figures.brain_maps import MEASURES, write_maps
from integrated_reliability.figures.slices import draw_slices
from integrated_reliability.storage.tables import read_table, write_table
from tests.support.nsd import MockNsd
from tests.support.nsd_steps import responses_of


def write_results(responses, value_of):
    """A shuffled table in which every measure encodes the channel's name."""
    rows = [
        {
            **{"subject": "subj01", "region": region, "population": "nets", "layer": layer},
            "dimension": (name := responses.channels[channel]),
            **dict.fromkeys([*MEASURES, "brain_ceiling"], scale * value_of(*name.split("_"))),
            "verdict": "network_mismatch" if region == "V1" else "undetermined",
            "synthetic": True,
        }
        for layer, scale in (("../early", 0.5), ("late@1", 1))
        for region, channels in responses.regions.items()
        for channel in channels
    ]
    write_table("channel.tsv", pd.DataFrame(rows).sample(frac=1, random_state=0))


def test_volumes_and_slices_put_each_result_at_its_voxel(mock):
    write_results(
        responses_of(mock.entry(regions=["V1", "nsdgeneral"])),
        lambda x, y, z: int(x + y + z) / 1000,
    )
    write_maps("channel.tsv", "responses.h5", "maps")
    volume = nibabel.load("maps/synthetic_late@1_asymptote_high.nii.gz")
    x, y, z = np.indices(mock.shape)
    in_v1 = (x > 0) & (y < 5) & np.isin(z, (2, 4))
    inside = in_v1 | ((x > 0) & (y < 4))
    expected = np.where(inside, (100 * x + 10 * y + z) / 1000, np.nan)
    np.testing.assert_allclose(volume.get_fdata(), expected, rtol=1e-6)
    np.testing.assert_allclose(volume.affine, mock.affine(1), atol=1e-5)
    codes = json.loads(Path("maps/maps.json").read_text())["verdict"]
    verdicts = nibabel.load("maps/synthetic_..%2Fearly_verdict.nii.gz").get_fdata()
    np.testing.assert_array_equal(verdicts == codes["network_mismatch"], in_v1)

    outputs = {"pdf": "s.pdf", "png": "s.png", "table": "s.tsv"}
    draw_slices("channel.tsv", "responses.h5", outputs, with_defaults({}, schema("figures")))
    shown = read_table("s.tsv")
    assert set(shown["layer"]) == {"late@1"}
    np.testing.assert_allclose(shown["asymptote"], expected[shown["x"], shown["y"], shown["z"]])
    assert Path("s.png").stat().st_size > 10_000


def test_surfaces_keep_their_hemisphere_and_vertex(tmp_path):
    mock = MockNsd(tmp_path / "nsd", space="fsaverage")
    write_results(responses_of(mock.entry()), lambda side, n: int(n) + 1000 * (side == "rh"))
    write_maps("channel.tsv", "responses.h5", "maps")
    y = np.indices(mock.shape)[1].ravel()
    for side, base, inside in (("lh", 0, y < 4), ("rh", 1000, y < 2)):
        surface = nibabel.load(f"maps/{side}.synthetic_late@1_r_xy.mgz").get_fdata().ravel()
        np.testing.assert_array_equal(surface, np.where(inside, base + np.arange(len(y)), np.nan))
