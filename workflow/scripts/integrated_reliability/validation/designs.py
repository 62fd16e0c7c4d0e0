"""The experiments on which asymptotes are validated."""

from dataclasses import dataclass

SEEDS = "seeds"


@dataclass(frozen=True)
class FeatureDesign:
    """One kind of experiment.

    Attributes:
        network: `resnet18`, `dinov2`, or SEEDS for two of the five trained small ResNets.
        layer: its position among the network's maps.
        grid: the side of the pooled map.
        stimuli: a kind of `stimulus_set`.
        noise: any of `correlated`, `heavy` (Student's t with 4 degrees), `uneven` repeats, and
            `gaps`, where each channel lacks a fifth of the images.
        draws: how many experiments are run.
    """

    network: str
    layer: int
    grid: int
    images: int
    stimuli: str = "plain"
    trials: int = 6
    r_yy: float = 0.3
    noise: tuple[str, ...] = ()
    draws: int = 6

    def describe(self, features: int) -> str:
        """Name the design in a table."""
        parts = [f"{self.network} {self.layer}, {features} features, {self.images} images"]
        return ", ".join([*parts, self.stimuli, f"{self.trials} x r_yy {self.r_yy}", *self.noise])


_ROUGH = ("correlated", "heavy", "uneven")
DESIGNS = {
    # The estimator's constants were chosen on these.
    "development": [
        FeatureDesign("resnet18", 2, 1, 600),
        FeatureDesign("resnet18", 1, 2, 600, "contrast"),
        FeatureDesign("resnet18", 1, 4, 600),
        FeatureDesign("resnet18", 1, 4, 600, "contrast"),
        FeatureDesign("resnet18", 1, 4, 240, "clips"),
        FeatureDesign("resnet18", 1, 8, 600, "twins"),
        FeatureDesign("resnet18", 1, 8, 200),
        FeatureDesign("resnet18", 0, 16, 600),
        FeatureDesign(SEEDS, 2, 1, 600),
        FeatureDesign(SEEDS, 2, 3, 600),
        FeatureDesign("dinov2", 0, 1, 700, "contrast", trials=4, noise=("correlated",)),
        FeatureDesign("dinov2", 1, 1, 600, "twins", noise=("gaps",)),
        FeatureDesign("dinov2", 1, 2, 600, "clips"),
        FeatureDesign("dinov2", 0, 2, 300, trials=3, r_yy=0.15, noise=("heavy",)),
        FeatureDesign("dinov2", 2, 5, 600, "contrast", noise=_ROUGH),
        FeatureDesign("dinov2", 1, 5, 200, "twins"),
        FeatureDesign("resnet18", 0, 2, 600, "long clips"),
        FeatureDesign("resnet18", 3, 1, 640, noise=("uneven",)),
        FeatureDesign("resnet18", 2, 2, 1200, "twins", trials=3, draws=3),
        FeatureDesign("resnet18", 2, 4, 600, "long clips"),
        FeatureDesign("resnet18", 2, 4, 800, noise=("gaps",)),
        FeatureDesign("resnet18", 0, 12, 300, "contrast"),
        FeatureDesign(SEEDS, 1, 2, 600, "twins", trials=4, noise=("heavy",)),
        FeatureDesign(SEEDS, 0, 6, 800, "contrast", noise=("correlated",)),
        FeatureDesign(SEEDS, 2, 5, 600),
    ],
    # Fixed before the last tuning, and run once. They use other photographs.
    "fresh": [
        FeatureDesign("dinov2", 2, 1, 600, "long clips"),
        FeatureDesign("dinov2", 0, 1, 900, "clips", trials=3, noise=("heavy",), draws=4),
        FeatureDesign("dinov2", 2, 2, 600, "contrast", noise=("gaps",)),
        FeatureDesign("dinov2", 0, 5, 600, noise=("correlated",)),
        FeatureDesign("dinov2", 0, 4, 130, "twins"),
        FeatureDesign("resnet18", 1, 1, 600, "twins", noise=("uneven",)),
        FeatureDesign("resnet18", 0, 1, 300, "clips", r_yy=0.15),
        FeatureDesign("resnet18", 1, 3, 600, "clips", noise=("correlated",)),
        FeatureDesign("resnet18", 3, 2, 700, "contrast", trials=4),
        FeatureDesign("resnet18", 1, 6, 600, "twins", noise=_ROUGH),
        FeatureDesign("resnet18", 0, 14, 250),
        FeatureDesign(SEEDS, 2, 2, 600, "clips"),
        FeatureDesign(SEEDS, 1, 7, 600, "contrast", noise=("heavy",)),
        FeatureDesign(SEEDS, 0, 3, 700, noise=("gaps",)),
    ],
}
