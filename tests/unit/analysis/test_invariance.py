"""What must not change a result, on seeded synthetic studies."""

import numpy as np
import pandas as pd
import pytest

from integrated_reliability import analyse_all
from tests.support.drifting import recording

DESIGNS = [{"order": "scattered"}, {}, {"order": "cycles", "share": 0, "lingering": 0.6}]
BASES = ["channel", "brain_pc", "model_pc", "cka", "rsa"]
pytestmark = pytest.mark.parametrize("number", range(len(DESIGNS)))


def study(number):
    return recording(number, images=150, units=8, channels=12, **DESIGNS[number])


def pooled(*given, **keys):
    table = analyse_all(*given, bases=BASES, analysis={"components": 3}, **keys).pooled
    return table.query("ranks == 'all'").reset_index(drop=True)


def test_the_names_of_stimuli_matter_only_through_the_folds(number):
    features, values, images = study(number)
    lots = np.random.default_rng(number).permutation(150)
    name = dict(zip(features[0]["image"], map(str, lots), strict=True))
    renamed = [seed | {"image": list(map(str, lots))} for seed in features]
    tested = list(name)[:60]
    # A fixed test set takes the luck out of the folds. The asymptote draws by name too.
    given = pooled(features, values, images, test_images=tested)
    found = pooled(renamed, values, [*map(name.get, images)], test_images=[*map(name.get, tested)])
    columns = given.filter(regex="^(r_|corrected|brain_corrected|integrated)").columns
    pd.testing.assert_frame_equal(found[columns], given[columns], atol=2e-3)


def test_the_names_and_units_of_channels_and_features_do_not_matter(number):
    features, values, images = study(number)
    rng = np.random.default_rng(number)
    scaled = [seed | {"layer": 10.0 ** rng.integers(-6, 7) * seed["layer"]} for seed in features]
    units = 10.0 ** rng.integers(-9, 10, 12)
    found = pooled(scaled, units * (values + 50), images, channels=rng.permutation(12))
    pd.testing.assert_frame_equal(found, pooled(features, values, images), atol=2e-3)


def test_another_model_changes_nothing(number):
    features, values, images = study(number)
    rows = np.random.default_rng(number).normal(size=(30, 40))[np.arange(150) // 5]
    models = {"words": [{"image": features[0]["image"], "layer": rows}], "population": features}
    found = pooled(models, values, images).query("population == 'population'")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), pooled(features, values, images))
