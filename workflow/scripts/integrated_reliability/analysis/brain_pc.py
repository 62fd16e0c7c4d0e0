"""The `brain_pc` basis: each seed predicts the principal components (PCs) of the responses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import methodcaller

import numpy as np
from scipy import sparse

from integrated_reliability.analysis.basis import Inputs, Measurement
from integrated_reliability.analysis.brain_components import RegionComponents
from integrated_reliability.analysis.population import Layer
from integrated_reliability.analysis.scored import Site, rank_bins, rank_names
from integrated_reliability.stats.asymptote.bracket import Family, asymptotes
from integrated_reliability.stats.asymptote.sample import Gaps, Sample
from integrated_reliability.stats.design.trials import TrialMeans
from integrated_reliability.stats.fit.channel_components import gap_loadings
from integrated_reliability.stats.fit.encoding import encode
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.inference.verdicts import ABSENT, READOUT
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions


class BrainPCs:
    """Model instances are the seeds' predictions, and brain instances the projected trials."""

    def __init__(self, inputs: Inputs) -> None:
        self._split, self._settings = inputs.subject.split, inputs.settings
        limit, split = inputs.settings.components, inputs.subject.split
        leading = {site: own.leading(limit) for site, own in inputs.components.items()}
        # A region of constant channels has no PC.
        self._sites = {site: folds for site, (folds, _) in leading.items() if folds[0].rank}
        if not self._sites:
            return
        components = {site: inputs.components[site] for site in self._sites}
        self._nearby = {
            site: inputs.subject.trials.as_nearby(np.hstack(nearby))
            for site, (_, nearby) in leading.items()
            if nearby
        }
        self._gaps = {
            site: [
                Gaps.of(means, gap_loadings(means, fold.spectrum))
                for number, fold in enumerate(self._sites[site])
                for means in [own.gaps[split.training(number)]]
            ]
            for site, own in components.items()
        }
        self._present = {site: ~np.isnan(own.gaps) for site, own in components.items()}
        # All regions' targets side by side, so that each seed is decomposed once in a fold.
        self._targets = [
            np.hstack(
                [
                    part
                    for site, folds in self._sites.items()
                    for part in (
                        folds[fold].training_scores(limit),
                        self._gaps[site][fold].values,
                    )
                ]
            )
            for fold in range(split.count)
        ]
        self._crossed = {
            site: min(self._sites[site][0].rank, *(h.values.shape[1] for h in own.halves))
            for site, own in components.items()
        }
        self._samples = [
            self._half(components, half) for half in range(2) if inputs.settings.control
        ]

    def _half(self, components: Mapping[Site, RegionComponents], half: int) -> Sample:
        """Join all regions' scores of one half on the other half's PCs."""
        images, crossed = self._split.halves[half], self._crossed
        means = TrialMeans.side_by_side(
            [own.halves[half].columns(slice(crossed[site])) for site, own in components.items()]
        )
        loadings = [own.loadings[half][:, : crossed[site]] for site, own in components.items()]
        channels = np.hstack([own.gaps[images] for own in components.values()])
        # Sparse, since a channel is part of its own site's PCs alone.
        gaps = Gaps.of(channels, sparse.block_diag(list(map(sparse.coo_array, loadings))))
        rows, clusters = np.arange(len(images)), self._split.cluster_numbers[images]
        sample = Sample.of(means, rows, clusters, gaps if channels.size else None)
        if own := sample.gaps:
            return replace(sample, gaps=replace(own, loadings=sparse.csc_array(own.loadings)))
        return sample

    def measure(self, layer: Layer) -> Iterator[Measurement]:
        """Compare one layer with each region."""
        if not self._sites:
            return
        split = self._split
        predictions = encode(layer.seeds, split, self._targets)
        found = self._asymptotes(layer.seeds)
        for site, folds in self._sites.items():
            count, present = folds[0].rank, self._present[site][split.tested]
            ends = [count, count + present.shape[1]]
            models, channels, predictions = np.split(predictions, ends, axis=-1)
            # A PC's score uses the channels that have the image, for the model as for the brain.
            for run, gaps in zip(split.stimuli.folds, self._gaps[site], strict=True):
                reach = np.maximum(gaps.present.mean(axis=0), 1e-6)
                models[:, run] += channels[:, run] * (present[run] / reach - 1) @ gaps.loadings
            brains = np.concatenate([fold.held_out for fold in folds], axis=1)
            aligned = Aligned(models, brains, self._nearby.get(site))
            yield Measurement(
                site,
                rank_names(count),
                correlate_dimensions([aligned], split.stimuli, rank_bins(count)),
                READOUT if found else ABSENT,
                asymptotes=found.get(site, {}),
            )

    def _asymptotes(self, seeds: Sequence[Representation]) -> dict[Site, dict[str, Family]]:
        """Measure them on the halves. Each bin of ranks has a readout of its own."""
        if not self._samples:
            return {}
        bins, first, split = {}, 0, self._split
        for site, crossed in self._crossed.items():
            for name, members in rank_bins(self._sites[site][0].rank).items():
                if members[:crossed].any():
                    bins[site, name] = first + np.flatnonzero(members[:crossed])
            first += crossed
        families = asymptotes(
            self._samples,
            [map(methodcaller("spectrum", images), seeds) for images in split.halves],
            seeds[0].units if all(map(seeds[0].varies, split.halves)) else 0,
            list(bins.values()),
            split.cluster_names,
            self._settings.least_readout_exponent,
        )
        found: dict[Site, dict[str, Family]] = {site: {} for site in self._sites}
        for (site, name), family in zip(bins, families, strict=True):
            found[site][name] = family
        return found
