"""What `analyse_all` returns: each table when it is asked for, and a short view of them."""

from base64 import b64encode
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from io import BytesIO

import pandas as pd

from integrated_reliability.analysis.scored import (
    ALL_LAYERS,
    ALL_RANKS,
    ALL_SUBJECTS,
    LayerScores,
    Pools,
)
from integrated_reliability.common.analysis_settings import AnalysisOptions
from integrated_reliability.storage.predictions import Predictions
from integrated_reliability.tables.added import added_table
from integrated_reliability.tables.comparison import comparison_table
from integrated_reliability.tables.dimensions import dimension_table
from integrated_reliability.tables.forecast import forecast_table, learning_table
from integrated_reliability.tables.groups import JUDGED
from integrated_reliability.tables.means import with_means
from integrated_reliability.tables.missed import missed_table
from integrated_reliability.tables.pooled import gap_table, pooled_table
from integrated_reliability.tables.ranking import ranking_table
from integrated_reliability.tables.sketched import Sketched
from integrated_reliability.tables.time_course import time_course_table

_LABELS = ["subject", "region", "population", "layer", "basis", "replicates"]
_ALWAYS = ("population", "layer", "basis")
_SCORES = ["r_xy", "r_yy", "r_xx", "brain_corrected", "corrected"]
_SHOWN_ROWS = 30


@dataclass(frozen=True, repr=False)
class Results:
    """The workflow's tables, each named as its file is.

    Attributes:
        predictions: by subject, population and layer, if they were asked for.
        baselines: the populations that every other is set against.
    """

    scores: list[LayerScores]
    options: AnalysisOptions
    predictions: dict[tuple[str, str, str], Predictions] = field(default_factory=dict)
    baselines: Collection[str] = ()

    @cached_property
    def _pools(self) -> list[Pools]:
        return with_means((one.pools for one in self.scores), self.options.verdicts.summary_window)

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """A row for each dimension."""
        return dimension_table(self.scores, self.options.verdicts)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """A row for each region, bin of ranks and layer."""
        return pooled_table(self._pools, self.options.verdicts)

    @cached_property
    def gap(self) -> pd.DataFrame:
        """Where the distance from r_xy to 1 goes."""
        return gap_table(self._pools)

    @cached_property
    def plan(self) -> pd.DataFrame:
        """Forecasts for more seeds, trials and images."""
        return forecast_table(self.scores, self.options.planner)

    @cached_property
    def learning(self) -> pd.DataFrame:
        """The score by the number of training images."""
        return learning_table(self.scores)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Paired differences between layers and populations."""
        return comparison_table(self._pools)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The populations in order, each with its best layer."""
        return ranking_table(self._pools)

    @cached_property
    def _sketched(self) -> Sketched:
        return Sketched.in_memory(self._pools, self.scores, self.options.verdicts.summary_window)

    @cached_property
    def added(self) -> pd.DataFrame:
        """The share of reliable variance that each population adds to another."""
        return added_table(self._sketched, self.ranking, self.baselines)

    @cached_property
    def missed(self) -> pd.DataFrame:
        """The images with the largest reliable error of each region's best population."""
        return missed_table(self._sketched, self.ranking, self.baselines)

    @cached_property
    def time_course(self) -> pd.DataFrame:
        """When each layer's score peaks, and when it is credibly above zero."""
        return time_course_table(self._pools)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The rows and columns of `pooled` that most readers need.

        They are each layer's in the first basis, over all ranks, subjects and the stated window.
        """
        rows = self.pooled
        rows = rows[(rows["ranks"] == ALL_RANKS) & (rows["layer"] != ALL_LAYERS)]
        for wanted in (rows["window"] != "", rows["basis"] == rows["basis"].iloc[0]):
            rows = rows[wanted[rows.index]] if wanted.any() else rows
        is_group = rows["subject"] == ALL_SUBJECTS
        rows = rows[is_group | ~is_group.groupby(rows["region"]).transform("any")]
        labels = [name for name in _LABELS if name in _ALWAYS or rows[name].nunique() > 1]
        labels += [name for name in ("window", "synthetic") if rows[name].any()]
        # A verdict rests on the first of these that its row has.
        judged = rows[list(JUDGED)].notna().idxmax(axis=1).unique().tolist()
        bounded = [name + end for name in judged for end in ("", "_low", "_high")]
        table = rows[[*labels, *(n for n in _SCORES if n not in judged), *bounded, "verdict"]]
        return table.dropna(axis=1, how="all").reset_index(drop=True)

    def _statement(self) -> str:
        """Give the primary ranking's sentence, if there is anything to rank."""
        rows = self.ranking[self.ranking["primary"] & (self.ranking["rank"] > 1)]
        return "".join(rows["statement"][:1])

    def __repr__(self) -> str:
        table = self.summary.to_string(index=False, float_format="%.2f", max_rows=_SHOWN_ROWS)
        return f"{self._statement()}\n{table}".lstrip("\n")

    def _repr_html_(self) -> str:
        # Matplotlib is loaded only to be shown.
        from integrated_reliability.figures.overview import plot_overview

        plot = plot_overview(self.ranking, self.pooled, margin=self.options.verdicts.margin)
        plot.figure.figure.savefig(picture := BytesIO(), format="png", dpi=130)
        return (
            f"<p>{escape(self._statement())}</p>"
            + self.summary.to_html(
                index=False, float_format="%.2f", na_rep="", max_rows=_SHOWN_ROWS
            )
            + f'<img alt="{escape(plot.caption)}" '
            + f'src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}">'
        )
