"""The one plan of a run: which files each job reads, with which params, and how large it is.

The rules and `check` both ask here. Each answer that takes a look at the user's files is worked
out on first use and kept. Params are plain data, since Snakemake misses a change to an object.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from integrated_reliability.analysis.registry import BASES, Analysis, list_analyses
from integrated_reliability.common import costs
from integrated_reliability.common.schemas import Config
from integrated_reliability.datasets.base import Dataset, ImportedDataset, InputFile
from integrated_reliability.errors import InputError
from integrated_reliability.networks.sources.base import (
    ImportedSource,
    Job,
    content_hash,
    count_files,
)
from integrated_reliability.networks.sources.network import NetworkSource
from integrated_reliability.networks.sources.other_subjects import OtherSubjects
from integrated_reliability.pipeline import layout
from integrated_reliability.pipeline.batches import Batch, Names, batches, one_of, shared_jobs
from integrated_reliability.pipeline.study import Study
from integrated_reliability.pipeline.twins import TwinPlan

# A dataset is small up to this many `RecordingSize.values` in all its subjects, and precomputed
# features up to this many minutes of copying. Doing all of it again then costs little.
SMALL_VALUES = 30_000_000
SMALL_MINUTES = 10


def _widths(activations: str) -> tuple[int, ...]:
    """Give the layers' units if they are stored. Snakemake sizes a job again when it is ready."""
    try:
        return _read_widths(activations, os.stat(activations).st_mtime_ns)
    except (OSError, InputError):
        return ()


@cache
def _read_widths(activations: str, modified: int) -> tuple[int, ...]:
    from integrated_reliability.storage.activations import read_widths

    return read_widths(activations)


class DatasetPlan:
    """The jobs that compare one dataset with every population."""

    def __init__(self, study: Study, dataset: Dataset) -> None:
        self.study, self.dataset, self.name = study, dataset, dataset.name

    @cached_property
    def subjects(self) -> list[str]:
        """All subjects, in the order of the config."""
        return self.dataset.subjects

    @property
    def first(self) -> str:
        """The subject who sets the folds for all, and on whose images model PCs are fitted."""
        return self.subjects[0]

    @cached_property
    def sizes(self) -> dict[str, costs.RecordingSize]:
        """About how large each subject's recording is."""
        return {subject: self.dataset.size(subject) for subject in self.subjects}

    @cached_property
    def is_small(self) -> bool:
        """Whether one job does a stage for all subjects. Unreadable files are left to `check`."""
        try:
            return sum(size.values for size in self.sizes.values()) <= SMALL_VALUES
        except (InputError, OSError):
            return False

    @property
    def folds(self) -> int:
        """The number of folds, where one means a fixed test set."""
        return 1 if self.dataset.has_test_set else self.study.options.analysis.folds

    @property
    def is_decomposed(self) -> bool:
        """Whether some basis needs the principal components of the responses."""
        return any(BASES[basis].needs_components for basis in self.study.options.bases)

    def stimulus_sets(self, subjects: Iterable[str]) -> list[str]:
        """Name the sets of images that these subjects saw."""
        names = (name for subject in subjects for name in self.dataset.stimulus_sets(subject))
        return list(dict.fromkeys(names))

    @cached_property
    def images(self) -> list[InputFile]:
        """Where the stimuli are."""
        return [self.dataset.image_source(name) for name in self.stimulus_sets(self.subjects)]

    @cached_property
    def entry(self) -> Config:
        """The dataset's keys in the config."""
        return next(one for one in self.study.config["datasets"] if one["name"] == self.name)

    @cached_property
    def twins(self) -> TwinPlan:
        """The images that stay in one fold."""
        return TwinPlan(self.dataset, self.study.needs, self.entry.get("twins"))

    def image_count(self, stimulus_set: str) -> int:
        """Count a user's images, or take the largest number seen by a subject who saw this set."""
        return count_files(self.dataset.image_source(stimulus_set)) or max(
            size.images
            for subject, size in self.sizes.items()
            if stimulus_set in self.dataset.stimulus_sets(subject)
        )

    def _network(self, population: str) -> NetworkSource:
        source = self.study.populations[population]
        assert isinstance(source, NetworkSource)
        return source

    def resizing_job(self, population: str, stimulus_set: str) -> Job:
        """Describe the job that prepares a set of stimuli for a population's networks."""
        images = self.dataset.image_source(stimulus_set)
        job = self._network(population).resizing_job(images, self.image_count(stimulus_set))
        prefix = self.dataset.image_prefix(stimulus_set)
        return job._replace(params={**job.params, "prefix": prefix})

    def extraction_job(self, population: str, stimulus_set: str, seed: str) -> Job:
        """Describe the job that shows them to one seed."""
        return self._network(population).extraction_job(seed, self.image_count(stimulus_set))

    @property
    def _imported(self) -> ImportedDataset:
        assert isinstance(self.dataset, ImportedDataset)
        return self.dataset

    def import_params(self, subject: str) -> Config:
        """Say which reader stores a subject's responses, and give it its params."""
        return {"kind": self._imported.kind, "params": self._imported.import_job(subject).params}

    def import_cost(self, subject: str) -> costs.Cost:
        """Size the reading of a subject."""
        dataset = self._imported
        return costs.Cost(dataset.import_memory_mb(subject), dataset.import_minutes(subject))

    def responses(self, subject: str) -> str:
        """Give the path of a subject's stored responses."""
        return layout.RESPONSES.format(dataset=self.name, subject=subject)

    def first_responses(self, subject: str, basis: str | None = None) -> str:
        """Give the first subject's responses, or a subject's own if a job needs nothing of them."""
        needed = self.folds > 1 or (basis is not None and BASES[basis].needs_first_subject)
        return self.responses(self.first if needed else subject)

    def activations(self, population: str, *subjects: str) -> list[str]:
        """List all seeds' activations on these subjects' images."""
        sets = self.stimulus_sets(subjects)
        return self.study.populations[population].activation_files(self.name, sets)

    @cached_property
    def _decomposed_for(self) -> dict[str, str]:
        """For each subject, the first one who saw the same images."""
        firsts: dict[str, str] = {}
        return {name: firsts.setdefault(self.dataset.design(name), name) for name in self.subjects}

    def decompositions(self, population: str, *subjects: str) -> list[str]:
        """List the decompositions on these subjects' images."""
        return [
            layout.DECOMPOSITIONS.format(dataset=self.name, subject=owner, population=population)
            for owner in dict.fromkeys(self._decomposed_for[subject] for subject in subjects)
        ]

    @property
    def analyses(self) -> list[Names]:
        """Name what is scored for each population, in the order of the tables' rows."""
        return [
            {"dataset": self.name, "subject": subject or layout.BETWEEN_SUBJECTS, "basis": basis}
            for subject, basis in list_analyses(self.subjects, self.study.options.bases)
        ]

    @property
    def all_analyses(self) -> list[Names]:
        """Name the analyses of all populations."""
        populations = self.study.populations
        return [{**own, "population": name} for name in populations for own in self.analyses]

    @property
    def scores(self) -> list[str]:
        """The scores of each population, subject and basis, in the order of the tables' rows."""
        return [layout.SCORES.format(**names) for names in self.all_analyses]

    @property
    def subject_tables(self) -> list[str]:
        """The parts of reliability.tsv, in the same order."""
        return [layout.SUBJECT_TABLE.format(**names) for names in self.all_analyses]

    @property
    def predictions(self) -> list[str]:
        """The held-out predictions of each subject by each population."""
        return [
            layout.PREDICTIONS.format(dataset=self.name, subject=subject, population=population)
            for subject in self.subjects
            for population, source in self.study.populations.items()
            if not isinstance(source, OtherSubjects)
        ]

    @property
    def tables(self) -> list[str]:
        """The result tables."""
        return [layout.TABLE.format(dataset=self.name, table=table) for table in layout.TABLES]

    @property
    def stored_stages(self) -> dict[str, list[str]]:
        """The stored files of each stage behind the tables."""
        decomposed = self.subjects if self.is_decomposed and not self.is_small else []
        stages: dict[str, list[str]] = {
            "responses": [self.responses(subject) for subject in self.subjects],
            "resized": [],
            "checkpoints": [],
            "activations": [],
            "components": [
                layout.COMPONENTS.format(dataset=self.name, subject=name) for name in decomposed
            ],
            "scores": self.scores,
            "tables": self.tables,
        }
        sets = self.stimulus_sets(self.subjects)
        for population in self.study.populations.values():
            for stage, files in population.stored_stages(self.name, sets).items():
                stages[stage] += files
        return stages

    def split_params(self, subject: str) -> Config:
        """Say how a subject's images are split into training and test images."""
        seed = self.study.options.analysis.seed if self.folds > 1 else 0
        split = {"name": subject, "folds": self.folds, "split_seed": seed, **self.twins.params}
        return split | {"remove_drift": self.entry.get("drift") == "remove"}

    @property
    def provenance_params(self) -> Config:
        """The keys of the config that shape the tables."""
        config = self.study.config
        keys = ("populations", "bases", "device", "analysis", "verdicts", "planner")
        own = {"dataset": self.entry, "baselines": self.study.baselines}
        return own | {key: config[key] for key in keys}

    def workload(self, subject: str, population: str | None = None) -> costs.Workload:
        """Size one subject's analysis. Between subjects, the first stands for all."""
        analysis = self.study.options.analysis
        source = self.study.populations[population] if population else None
        subject = self.first if subject == layout.BETWEEN_SUBJECTS else subject
        stored = self.activations(population, subject) if population else []
        seeds, widths = len(source.seeds) if source else 0, _widths(stored[0]) if stored else ()
        if isinstance(source, OtherSubjects):
            seeds, widths = len(self.subjects) - 1, (max(s.channels for s in self.sizes.values()),)
        joint = bool(source and source.joint)
        return costs.Workload(
            recording=self.sizes[subject],
            folds=self.folds,
            seeds=seeds,
            layers=source.layer_count + joint if source else 0,
            targets=analysis.components * analysis.reference_seeds,
            known_widths=(*widths, sum(widths)) if joint and widths else widths,
        )

    @cached_property
    def workloads(self) -> list[costs.Workload]:
        """The size of every subject's analysis with every population."""
        populations = self.study.populations
        return [self.workload(subject, name) for subject in self.subjects for name in populations]

    def require_inputs(self) -> None:
        """Raise an error unless the files that decide this dataset's jobs can be read."""
        self.dataset.require_files(self.study.needs_images)
        for file in self.images if self.study.needs_images else ():
            content_hash(file)
        _ = self.sizes


@dataclass(frozen=True)
class ScoringJob:
    """All analyses of a population on a small dataset, or one of them on a large one."""

    dataset: DatasetPlan
    population: str
    analyses: list[Analysis]

    @property
    def _others(self) -> OtherSubjects | None:
        source = self.dataset.study.populations[self.population]
        return source if isinstance(source, OtherSubjects) else None

    @property
    def _subjects(self) -> list[str]:
        if self._others:
            return self.dataset.subjects
        return list(dict.fromkeys(subject or self.dataset.first for subject, _ in self.analyses))

    @property
    def loaders(self) -> list[Any]:
        """The functions that import its bases."""
        entries = ((subject, BASES[basis]) for subject, basis in self.analyses)
        loaders = (own.within_subject if name else own.between_subjects for name, own in entries)
        return list(dict.fromkeys(loaders))

    @property
    def inputs(self) -> dict[str, str | list[str]]:
        """The files that it reads. Jobs on a large dataset share work through stored files."""
        part, (subject, basis), shown = self.dataset, self.analyses[0], self._subjects
        files: dict[str, str | list[str]] = {
            "responses": list(map(part.responses, shown)),
            "first": part.first_responses(shown[0], basis),
        }
        if BASES[basis].needs_first_subject:
            shown = [*shown, part.first]
        files["activations"] = part.activations(self.population, *shown)
        if part.is_small or self._others:
            return files
        files["decomposed"] = part.decompositions(self.population, *shown)
        names = {"dataset": part.name, "population": self.population, "basis": basis}
        if subject is None:
            files["summaries"] = [layout.SUMMARY.format(subject=s, **names) for s in part.subjects]
        elif BASES[basis].needs_components:
            files["components"] = layout.COMPONENTS.format(subject=subject, **names)
        return files

    @property
    def params(self) -> Config:
        """All that decides its result, besides its inputs and its code."""
        part = self.dataset
        ignored = set.intersection(*(set(BASES[basis].ignores) for _, basis in self.analyses))
        return {
            "analyses": [list(analysis) for analysis in self.analyses],
            "splits": list(map(part.split_params, self._subjects)),
            "population": part.study.population_params(self.population),
            "others": self._others and {"allow_shared_noise": self._others.allow_shared_noise},
            "analysis": part.study.analysis_params(*ignored),
            # Snakemake sorts the inputs before it compares them.
            "summaries": self.inputs.get("summaries", []),
        }

    @property
    def cost(self) -> costs.Cost:
        """What it asks the scheduler for."""
        part = self.dataset
        works = {name: part.workload(name, self.population) for name in self._subjects}
        pieces = [
            BASES[basis].cost(works[subject])
            if subject
            else BASES[basis].between_cost(works[part.first], len(part.subjects))
            for subject, basis in self.analyses
        ]
        if not (part.is_small or self._others):
            return pieces[0]
        shared = costs.decompose_brain, costs.decompose_layers
        pieces += [cost(work) for work in works.values() for cost in shared]
        return costs.score_together(pieces, list(works.values()))


def _few_features(source: ImportedSource) -> list[Names] | None:
    """Name a population's seeds, if one job is to store them all."""
    with suppress(InputError, OSError):
        cost = costs.in_turn([source.import_job(seed).cost for seed in source.seeds])
        if cost.minutes <= SMALL_MINUTES:
            return [{"population": source.name, "seed": seed} for seed in source.seeds]
    return None


class Plan:
    """A whole run. `plan[name]` is the part for one dataset."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.datasets = {name: DatasetPlan(study, each) for name, each in study.datasets.items()}

    def __getitem__(self, dataset: str) -> DatasetPlan:
        """Give the part for one dataset."""
        return self.datasets[dataset]

    def require_inputs(self) -> None:
        """Raise an error unless the files that decide the jobs can be read.

        Without this, Snakemake would take the results of a missing file for finished.
        """
        for dataset in self.datasets.values():
            dataset.require_inputs()
        for population in self.study.populations.values():
            population.require_inputs()

    @property
    def import_batches(self) -> list[Batch]:
        """The rules that store responses. NSD and the demo have their own."""
        pieces: dict[str, list[Names] | None] = {
            name: [{"dataset": name, "subject": subject} for subject in part.subjects]
            if part.is_small
            else None
            for name, part in self.datasets.items()
            if isinstance(part.dataset, ImportedDataset)
        }
        return batches("import_responses", "dataset", pieces)

    @property
    def feature_batches(self) -> list[Batch]:
        """The rules that store precomputed features."""
        pieces = {
            name: _few_features(source)
            for name, source in self.study.populations.items()
            if isinstance(source, ImportedSource)
        }
        return batches("import_features", "population", pieces)

    def feature_params(self, population: str, seed: str) -> Config:
        """Say which source stores a seed's features, and give it its file and params."""
        source = self.study.populations[population]
        assert isinstance(source, ImportedSource)
        job = source.import_job(seed)
        return {
            "kind": source.kind,
            "path": job.file.path if job.file else "",
            "params": job.params,
        }

    @property
    def scoring_batches(self) -> list[Batch]:
        """The rules that score. Each basis has its own, so that resources can be set for each."""
        small = {name: part.analyses for name, part in self.datasets.items() if part.is_small}
        large = {"dataset": one_of(name for name in self.datasets if name not in small)}
        within = large | {"subject": "[^_/][^/]*"}
        return [
            *(Batch(BASES[name].rule, constraints=within | {"basis": name}) for name in BASES),
            Batch("score_between_subjects", [{"subject": layout.BETWEEN_SUBJECTS}], large),
            *shared_jobs("score", small),
        ]

    @property
    def table_batches(self) -> list[Batch]:
        """The rules that write the parts of reliability.tsv."""
        parts = self.datasets.items()
        pieces = {name: part.all_analyses if part.is_small else None for name, part in parts}
        return batches("tabulate_dimensions", "dataset", pieces)

    def scoring_job(self, pieces: Sequence[Any]) -> ScoringJob:
        """Describe the job for these `Batch.names`."""
        analyses = [
            (None if piece.subject == layout.BETWEEN_SUBJECTS else piece.subject, piece.basis)
            for piece in pieces
        ]
        return ScoringJob(self[pieces[0].dataset], pieces[0].population, analyses)

    @property
    def downloads(self) -> list[str]:
        """The outputs whose jobs need the network."""
        datasets, populations = self.study.datasets.values(), self.study.populations.values()
        return [
            *(path for dataset in datasets for path in dataset.downloads(self.study.needs_images)),
            *(path for population in populations for path in population.downloads),
        ]

    @property
    def extra_targets(self) -> list[str]:
        """The outputs that only some kinds of dataset or population have."""
        datasets, populations = self.study.datasets.values(), self.study.populations.values()
        return [
            *(path for dataset in datasets for path in dataset.extra_targets(self.study.needs)),
            *(path for population in populations for path in population.extra_targets),
        ]
