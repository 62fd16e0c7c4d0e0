"""Sketches inside a file of scores, whose format version covers them."""

import h5py
import numpy as np

from integrated_reliability.stats.inference.sketches import BrainSketch, Sketch


class SketchWriter:
    """Writes each array once: layers share a brain, and regions share a layer's geometry."""

    def __init__(self) -> None:
        # The array is held so that its id stays its own.
        self._written: dict[int, tuple[np.ndarray, h5py.Dataset]] = {}

    def write(self, group: h5py.Group, sketch: Sketch) -> None:
        """Fill an empty group."""
        fields = {"seeds": sketch.seeds, "distinct": sketch.distinct, **vars(sketch.brain)}
        for name, values in fields.items():
            if id(values) in self._written:
                group[name] = self._written[id(values)][1]
                continue
            kind = h5py.string_dtype() if values.dtype == object else values.dtype
            self._written[id(values)] = values, group.create_dataset(name, data=values, dtype=kind)


def read_sketch(group: h5py.Group) -> Sketch:
    """Read what `SketchWriter.write` stored."""
    fields = {
        name: (stored.asstr() if stored.dtype == object else stored)[...]
        for name, stored in group.items()
    }
    return Sketch(fields.pop("seeds"), fields.pop("distinct"), BrainSketch(**fields))
