"""The words for each reason."""

import numpy as np
import pandas as pd

from integrated_reliability.stats.inference.verdicts import Reason

_CREDIBLY = "{score} of these features ({features}) is credibly"
REASONS = {
    Reason.BELOW_MARGIN: _CREDIBLY + " below {margin:g}{geometry}{seeds}",
    Reason.ABOVE_MARGIN: _CREDIBLY + " above {margin:g}",
    Reason.NO_VALUES: "no usable pair of model and brain values: constant or missing",
    Reason.NO_REPEATS: "r_yy is unknown: no stimulus has two brain instances",
    Reason.NOT_A_TEST: (
        "model_pc measures how well the brain decodes a model PC, which does not test the model: "
        "read the channel rows"
    ),
    Reason.NO_ASYMPTOTE: "no asymptote was measured: run again with analysis.control: true",
    Reason.NO_MODEL_CEILING: "no ceiling: r_xx is not positive",
    Reason.NO_BRAIN_CEILING: "no ceiling: r_yy is not positive",
    Reason.FEW_STIMULI: (
        "too few images to measure an asymptote: in all, or outside each one's group and twins"
    ),
    Reason.NO_SIGNAL: "the signal cannot be told from zero",
    Reason.TRIAL_ORDER: (
        "neighbouring trials agree, and the verdict turns on why: drift, responses that overlap in "
        "a fixed order, or similar images in a row. Set `drift: remove` if the order was random "
        "and responses do not overlap, or record again with the repeats scattered"
    ),
    Reason.UNLIKE_NOISE: (
        "images shown once vary unlike the repeated ones, so their noise is uncertain"
    ),
    Reason.EXTRAPOLATED: (
        "the layer is wide, so {score} is partly extrapolated and its interval includes "
        "{margin:g}. With {images}, or with pooling to under {units:,.0f} units, that may be "
        "settled"
    ),
    Reason.HOLDS_MARGIN: "the interval of {score} includes {margin:g}",
    Reason.FEW_CHANNELS: (
        "the shortfall may come from which channels were recorded: against so few, a model with "
        "the whole region's geometry would score only about {attainable:.2f}"
    ),
    Reason.MANY_TESTS: "not credible among this many tests{advice}",
}
_GEOMETRY = ": the geometries differ, though a readout of the features may still fit"


def worded(details: pd.DataFrame, margin: float, *, is_pooled: bool) -> np.ndarray:
    """Word each row's `code`.

    `details` also has the `score` that was tested, the `features`, whether they are a `single`
    network's, what is `attainable` on the channels, and the `images` or `units` that would settle
    the row.
    """
    kinds = details.groupby(list(details), dropna=False, sort=False).ngroup().to_numpy()
    texts = [
        REASONS[row["code"]].format_map(
            row
            | {
                "margin": margin,
                "geometry": "" if np.isnan(row["attainable"]) else _GEOMETRY,
                "seeds": "; other seeds are unknown" if row["single"] else "",
                "advice": "" if is_pooled else ": read the pooled row",
                "images": f"about {row['images']:,.0f} images"
                if np.isfinite(row["images"])
                else "many more images",
            }
        )
        for row in details.iloc[np.unique(kinds, return_index=True)[1]].to_dict("records")
    ]
    return np.array(texts, object)[kinds]
