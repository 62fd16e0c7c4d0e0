"""Memory and run time of the analysis jobs, from the sizes of their inputs.

The terms count the arrays that a job holds and the products that it makes. Their factors come
from benchmarks/rehearsal.py, with room to spare; docs/performance.md has the measurements.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

# For starting Python and its libraries from a slow shared disk.
_BASE_MB = 500
_BASE_MINUTES = 5
# A third of one core's measured rate, for older cluster nodes.
_OPERATIONS_PER_MINUTE = 2e12
# A layer's width is unknown until it is extracted; this is a wide layer after pooling.
_UNITS = 1024
# As in stats/blocks.py, stats/fit/workspace.py and analysis/channel.py, which import slowly.
_BLOCK_UNITS, _KEPT_VALUES, _CHANNEL_BLOCK = 2048, 1e8, 2.5e8
# The float16 values in one seed's sketch of a layer and region, as in stats/inference/sketches.py.
_SKETCH = 400_000
# Operations for each cell of a matrix and each of its eigenvectors, in float64.
_EIGENVECTORS = 20
# NSD's shared images.
_LARGEST_TEST_SET = 1000


class RecordingSize(NamedTuple):
    """About how large one subject's recording is, for sizing jobs."""

    trials: int
    images: int
    channels: int

    @property
    def values(self) -> int:
        """Count the responses, and the cells of a matrix of images for each repeat."""
        return self.trials * (self.channels + self.images)


class Cost(NamedTuple):
    """What a job asks the scheduler for."""

    mem_mb: float
    minutes: float


class Workload(NamedTuple):
    """The size of one subject's analysis. One fold means a fixed test set."""

    recording: RecordingSize
    folds: int
    seeds: int
    layers: int
    targets: int
    known_widths: tuple[int, ...] = ()

    @property
    def widths(self) -> tuple[int, ...]:
        """Each layer's units."""
        return self.known_widths or (_UNITS,) * self.layers

    @property
    def tested(self) -> int:
        """About how many images are scored."""
        images = self.recording.images
        return images if self.folds > 1 else min(images, _LARGEST_TEST_SET)


def _cost(values: float, operations: float) -> Cost:
    """Convert a count of float32 values and of arithmetic operations."""
    return Cost(_BASE_MB + 4.4e-6 * values, _BASE_MINUTES + operations / _OPERATIONS_PER_MINUTE)


def in_turn(pieces: list[Cost]) -> Cost:
    """Size a job that does several pieces of work, and starts Python only once."""
    longest = max(piece.minutes for piece in pieces)
    # A tenth of a minute covers what a piece does besides arithmetic.
    work = sum(max(piece.minutes - _BASE_MINUTES, 0) + 0.1 for piece in pieces[1:])
    return Cost(max(piece.mem_mb for piece in pieces), max(longest, pieces[0].minutes + work))


def _decomposition(work: Workload) -> tuple[float, float]:
    """Count what the decompositions of a subject's folds and halves hold, and do."""
    trials, images, channels = work.recording
    rank = min(images, channels)
    values = (trials + images) * channels + _stored_components(work) + 4 * rank**2
    operations = (work.folds + 1) * (4 * images * channels * rank + _EIGENVECTORS * rank**3)
    # With room for a matrix that needs float64.
    return values + _blocks(images), operations


def _stored_components(work: Workload) -> float:
    trials, images, channels = work.recording
    by_fold = work.folds * images + trials * work.tested / images
    return by_fold * min(images, channels) + 4 * images * min(channels, 1024)


def _blocks(rows: int) -> float:
    """Count the values in the copies of one block of units or channels."""
    return 6 * rows * _BLOCK_UNITS


def _layer(work: Workload, *, decomposes: bool) -> float:
    """Count the values that the widest layer takes: those that are kept, and one seed's in use."""
    images, widest = work.recording.images, max(work.widths, default=0)
    rank = min(images, widest)
    kept = min(_KEPT_VALUES, work.seeds * (work.folds + 3) * images * rank)
    streamed = 6 * images * min(widest, _BLOCK_UNITS)
    # A matrix that needs float64 takes twice as much.
    return kept + streamed + 3 * images * rank + (7 if decomposes else 2) * rank**2


def _fits(work: Workload, targets: int) -> tuple[float, float]:
    """Count the values and operations of fitting every seed and layer to these many targets."""
    images = work.recording.images
    ranks = [min(images, width) for width in work.widths]
    # The halves and the learning curve cost less than a further decomposition of each fold.
    products = sum(2 * images * rank * (targets + 3 * rank) for rank in ranks)
    operations = work.seeds * (work.folds * products + 2000 * len(ranks) * work.tested * targets)
    held = work.seeds * work.tested * targets + 2 * work.folds * images * targets
    return _layer(work, decomposes=False) + min(held, _CHANNEL_BLOCK), operations


def _asymptotes(work: Workload, images: float, targets: int) -> tuple[float, float]:
    """Count the matrix in which twins are sought, and the operations of the leave-out fits."""
    ranks = sum(min(images, width) for width in work.widths)
    return images**2, images * ranks * (4 * images + 10 * min(work.seeds, 5) * targets)


def decompose_brain(work: Workload) -> Cost:
    """Size the decomposition of a subject's regions."""
    return _cost(*_decomposition(work))


def decompose_layers(work: Workload) -> Cost:
    """Size the Gram matrices and decompositions of a population. Width costs only time."""
    images, operations = work.recording.images, 0.0
    for width in work.widths:
        rank = min(images, width)
        # Reading a value from a shared disk takes as long as a thousand operations.
        operations += images * width * (3 * rank + 1000) + work.folds * _EIGENVECTORS * rank**3
    return _cost(_layer(work, decomposes=True), work.seeds * operations)


def score_channels(work: Workload) -> Cost:
    """Size the `channel` analysis, which holds a bounded block of channels at a time."""
    trials, images, channels = work.recording
    values, operations = _fits(work, channels)
    summaries = (2.5 * images + trials * work.tested / images) * channels
    values += work.seeds * work.layers * min(work.tested * channels, 5 * _SKETCH) / 2
    hat, more = _asymptotes(work, images, channels)
    # The trials are let go before the asymptotes' sample is made, and half of the summaries after.
    before_fits = max(trials, 2.5 * images) * channels + _blocks(images)
    return _cost(summaries + max(before_fits, images * channels + values + hat), operations + more)


def score_brain_pcs(work: Workload) -> Cost:
    """Size the `brain_pc` analysis."""
    trials, images, channels = work.recording
    values, operations = _fits(work, work.targets)
    hat, more = _asymptotes(work, images / 2, work.targets)
    values += hat + 3 * min(images, channels) ** 2
    return _cost(_stored_components(work) + max(trials * channels, values), operations + 2 * more)


def score_model_pcs(work: Workload) -> Cost:
    """Size the `model_pc` analysis, which may also multiply its images with the first subject's."""
    trials, images, channels = work.recording
    values, operations = _fits(work, work.targets)
    operations += 8 * work.layers * work.folds * images * min(images, channels) * work.targets
    operations += min(work.seeds, 5) * sum(2 * images**2 * w for w in work.widths if w >= images)
    values += _layer(work, decomposes=False) + work.layers * work.tested * work.targets
    return _cost(_stored_components(work) + trials * channels + values, operations)


def score_between_subjects(work: Workload, subjects: int) -> Cost:
    """Size the comparison between subjects."""
    values, operations = _fits(work, work.targets)
    return _cost(values + 2 * subjects * work.layers * work.tested * work.targets, operations)


def score_geometry(work: Workload) -> Cost:
    """Size `cka` or `rsa`, which hold a few images x images matrices, or all if they are small."""
    trials, images, channels = work.recording
    matrices, cells = work.seeds + trials / images, images**2
    held = 8 * cells + min(1.25 * matrices * cells, 400e6) + (trials + 4 * images) * channels
    held += work.seeds * work.layers * min(cells, _SKETCH) / 2
    units = min(max(work.widths, default=0), images)
    products = 2 * cells * (work.seeds * units + trials / images * channels)
    return _cost(
        held + 2 * images * units + min(_KEPT_VALUES, work.seeds * images * units),
        work.layers * (products + 4000 * matrices * cells),
    )


def score_geometry_between_subjects(work: Workload, subjects: int) -> Cost:
    """Size the same between subjects, each of whom brings half a matrix for each region."""
    images = work.recording.images
    mem_mb, minutes = score_geometry(
        work._replace(recording=RecordingSize(subjects * images, images, 0))
    )
    return Cost(mem_mb + 4.4e-6 * subjects * images**2, minutes)


def score_together(pieces: list[Cost], works: list[Workload]) -> Cost:
    """Size a job that does these pieces for all subjects, whose data and scores it holds."""
    mem_mb, minutes = in_turn(pieces)
    # Each subject's layers cost time in many small steps, the more so with many regions.
    minutes += 0.25 * sum(work.layers for work in works)
    held = _cost(10 * sum(work.recording.values for work in works), 0), summarise(works)
    return Cost(mem_mb + sum(part.mem_mb - _BASE_MB for part in held), minutes)


def tabulate(work: Workload) -> Cost:
    """Size the table of one subject, population and basis."""
    rows = work.recording.channels * work.layers
    return _cost(500 * rows + 1000 * work.recording.channels, 2e7 * rows)


def summarise(works: list[Workload]) -> Cost:
    """Size the jobs that read all of a dataset's scores."""
    influences = sum(150 * work.layers * work.seeds * work.tested for work in works)
    rows = sum(work.recording.channels * work.layers for work in works)
    return _cost(influences, 1e6 * rows + 1e3 * influences)


def write_tables(works: list[Workload], subjects: int) -> Cost:
    """Size the job that also multiplies one subject's sketches, of a few layers of each model."""
    sizes = (
        work.seeds * min(work.layers, 4) * min(work.tested * max(work.recording[1:]), _SKETCH)
        for work in works
    )
    cost = summarise(works)
    return cost._replace(mem_mb=cost.mem_mb + _cost(4 * sum(sizes) / subjects, 0).mem_mb - _BASE_MB)


def predict_responses(work: Workload) -> Cost:
    """Size the held-out predictions, which fit all channels at once and one seed at a time."""
    trials, images, channels = work.recording
    values, operations = _fits(work, channels)
    return _cost(values + (trials + (work.folds + 8) * images) * channels, operations)


def backtest_planner(work: Workload) -> Cost:
    """Size the check of the planner, which holds a part of the data beside the whole."""
    whole = score_channels(work)
    return Cost(3 * whole.mem_mb, whole.minutes)


def _table_rows(works: list[Workload]) -> int:
    return sum(work.layers * (work.recording.channels + work.targets) for work in works)


def draw(works: list[Workload], figures: Mapping[str, Any]) -> Cost:
    """Size a job that draws a dataset's results, given the config's `figures`."""
    # A row of panels covers about 25 square inches at the default font size, which is 8.
    pixels = 25 * figures["rows"] * (figures["dpi"] * figures["font_size"] / 8) ** 2
    rows = _table_rows(works)
    return Cost(700 + rows / 1500 + pixels / 5e4, _BASE_MINUTES + rows / 5e5)


def write_provenance(works: list[Workload]) -> Cost:
    """Size the job that hashes a dataset's tables."""
    return Cost(_BASE_MB + _table_rows(works) / 2000, 10 + _table_rows(works) / 1e5)


def simulate(simulation: Mapping[str, Any]) -> Cost:
    """Size the simulations, given the config's `simulation`."""
    # Ten more arrays hold the signals and what is computed from them.
    arrays = simulation["models"] + simulation["brains"] + 10
    values = simulation["stimuli"] * simulation["dimensions"] * arrays
    return Cost(_BASE_MB + values / 1e5, _BASE_MINUTES + values / 1e8)
