"""Files that mne and pynwb wrote give the responses of the equal arrays. All are synthetic."""

import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from integrated_reliability.errors import InputError
from tests.support.lab_files import dataset_of, inspected, load, recordings, save

FLAT, IMAGES = recordings(channels=7 * 10)
KINDS = ["mag", "mag", "eeg", "eeg", "eeg", "eog", "stim"]
NAMES = ["M1", "M2", "Cz", "Oz", "Pz", "EOG", "STI"]
# (trials, channels, time), in tesla and volts.
FIELDS = FLAT.reshape(90, 7, 10) * np.array([1e-13] * 2 + [1e-5] * 5, np.float32)[:, None]
SESSIONS = np.repeat([1, 2, 3], 30)


def save_epochs(metadata=None, path="s-epo.fif", fields=FIELDS, **options):
    mne = pytest.importorskip("mne")
    info = mne.create_info(NAMES, 50, KINDS)
    info["bads"] = ["Oz"]
    codes = {name: code for code, name in enumerate(IMAGES[:30], 1)}
    events = np.c_[1000 * np.arange(90), np.zeros(90, int), [codes[name] for name in IMAGES]]
    epochs = mne.EpochsArray(fields, info, events, -0.04, codes, metadata=metadata, verbose="error")
    epochs.save(path, verbose="error", **options)
    return {"name": "s", "responses": path}


def assert_same(found, expected):
    assert (found.images, found.bins) == (expected.images, expected.bins)
    assert_array_equal(found.values, expected.values)


@pytest.mark.parametrize("keys", [{}, {"window": [0, 120], "bin_width": 40}])
def test_epochs_with_metadata_equal_the_array(keys):
    metadata = pd.DataFrame({"stim": IMAGES, "session": SESSIONS, "rt": [np.nan, 0.5] * 45})
    found = load(save_epochs(metadata), columns={"image": "stim"}, **keys)
    array = save(FIELDS[:, [0, 1, 2, 4]], IMAGES, session=SESSIONS)
    array |= {"axes": ["trials", "channels", "time"], "times": {"start": -40, "step": 20}}
    assert_same(found, load(array, **keys))
    assert found.channels == ["M1", "M2", "Cz", "Pz"]
    assert {k: v.tolist() for k, v in found.regions.items()} == {"eeg": [2, 3], "mag": [0, 1]}


def test_events_name_the_images_only_without_metadata_or_when_asked():
    subject = save_epochs()
    assert load(subject).images == IMAGES
    assert "bad or no data: 'Oz', 'EOG', 'STI'" in inspected(subject).findings[0]
    subject = save_epochs(pd.DataFrame({"rt": np.ones(90)}), "t-epo.fif.gz")
    with pytest.raises(InputError, match=r"no header row with `image`.*event"):
        load(subject)
    assert load(subject, columns={"image": "event"}).images == IMAGES


def test_tables_beside_epochs_and_no_region_mixes_units():
    Path("sensors.csv").write_text("channel,region\nPz,back\nOz,back\nCz,top\nM2,top\nM1,back")
    subject = save_epochs() | {"channels": "sensors.csv", "trials": "m1.csv"}
    save(FLAT, IMAGES[::-1])
    found = load(subject, regions=["back eeg", "top mag"])
    assert (found.channels, found.images) == (["M2", "Pz"], IMAGES[::-1])
    save(FLAT, [*IMAGES, IMAGES[0]])
    with pytest.raises(InputError, match=r"90 trials, but m1\.csv lists 91"):
        load(subject)


@pytest.mark.parametrize("naming", ["neuromag", "bids"])
def test_every_part_of_split_epochs_is_an_input(naming):
    fields = np.random.default_rng(0).normal(size=(90, 7, 800))
    subject = save_epochs(None, "s_epo.fif", fields, split_size="2MB", split_naming=naming)
    parts = sorted(path.name for path in Path().glob("*.fif"))
    subject["responses"] = "s_epo.fif" if naming == "neuromag" else parts[0]
    assert len(parts) > 1
    assert sorted(dataset_of(subject).recording("s").paths) == parts
    assert_allclose(load(subject).one_bin(5).values, fields[:, [0, 1, 2, 4], 5], rtol=1e-6)


# (trials, units, bins of 50 ms from -50 ms).
COUNTS = np.random.default_rng(0).poisson(2 * np.exp(FLAT[:, :20] / 2)).reshape(90, 4, 5)
ONSETS = 10.1 + 0.7 * np.arange(90)


def save_nwb(observed=None, invalid=None):
    pynwb = pytest.importorskip("pynwb")
    file = pynwb.NWBFile("synthetic", "s", datetime(2020, 1, 1, tzinfo=UTC))
    group = file.create_electrode_group("g", "probe", "cortex", file.create_device(name="probe"))
    for location in ("V4", "IT"):
        file.add_electrode(group=group, location=location)
    for name in ("image", "shown"):
        file.add_trial_column(name, name)
    for onset, image in zip(ONSETS, IMAGES, strict=True):
        file.add_trial(onset - 0.3, onset + 0.3, tags=["a"], image=image.encode(), shown=onset)
    edges = (ONSETS[:, None] + 0.05 * np.arange(-1, 4)).ravel()
    for unit in range(4):
        # The first spike of each bin lies on its edge.
        counts = zip(edges, COUNTS[:, unit].ravel(), strict=True)
        spikes = np.concatenate([edge + 0.001 * np.arange(count) for edge, count in counts])
        more = {"obs_intervals": observed[unit]} if observed else {}
        file.add_unit(spike_times=spikes, electrodes=[unit // 3], id=10 + unit, **more)
    if invalid:
        file.add_invalid_time_interval(*invalid)
    with pynwb.NWBHDF5IO("s.nwb", "w") as writer:
        writer.write(file)
    return {"name": "s", "responses": "s.nwb"}


def test_spike_counts_equal_the_array():
    subject, columns = save_nwb(), {"onset": "shown"}
    found = load(subject, window=[-50, 200], bin_width=50, columns=columns)
    keys = {"axes": ["trials", "channels", "time"], "times": {"start": -25, "step": 50}}
    assert_same(found, load(save(COUNTS, IMAGES) | keys))
    assert found.channels == ["10", "11", "12", "13"]
    assert {k: v.tolist() for k, v in found.regions.items()} == {"IT": [3], "V4": [0, 1, 2]}
    from_start = load(subject, window=[300, 450], regions=["V4"])
    assert_array_equal(from_start.values, COUNTS[:, :3, 1:4].sum(axis=2))
    for change, message in (({}, "needs a `window`"), ({"variable": "x"}, "choices are 'trials'")):
        with pytest.raises(InputError, match=message):
            load(subject | change, **({"window": [0, 50]} if change else {}))


def test_time_in_which_a_unit_was_not_observed_is_missing_and_not_silent():
    observed = [[[0.0, 99.0]]] * 3 + [[[0.0, ONSETS[9] + 0.06], [ONSETS[20], 99.0]]]
    subject = save_nwb(observed, invalid=(ONSETS[40] + 0.05, ONSETS[40] + 0.07))
    found = load(subject, window=[0, 100], bin_width=50, columns={"onset": "shown"})
    expected = COUNTS[:, :, 1:3].astype(float)
    expected[9, 3, 1] = expected[10:20, 3] = expected[40, :, 1] = np.nan
    assert_array_equal(found.values, expected.swapaxes(1, 2).reshape(90, -1))


@pytest.mark.parametrize(("package", "path"), [("mne", "s-epo.fif"), ("pynwb", "s.nwb")])
def test_a_damaged_file_and_a_missing_package_are_named(monkeypatch, package, path):
    pytest.importorskip(package)
    Path(path).write_text("no such format")
    subject = {"name": "s", "responses": path, "window": [0, 50]}
    with pytest.raises(InputError, match=f"{path} cannot be read as"):
        load(subject)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f"pip install {package}"):
        load(subject)
