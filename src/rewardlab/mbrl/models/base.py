"""The base class of the built-in models, whose learned state is a dictionary of arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np


class BuiltinModel:
    """A model that a checkpoint stores without pickle.

    Each constructor argument is kept in an attribute of the same name. `checkpoint.MODEL_FORMATS`
    maps those names to the keys in a file. Attributes with a leading underscore are learned state
    or scratch buffers, which `restore` rebuilds.
    """

    def state(self) -> dict[str, np.ndarray]:
        """Return the learned state. Its keys are part of the file format."""
        raise NotImplementedError

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the result of `state`, where an empty mapping means untrained.

        Raises:
            ValueError: If an array has the wrong shape or an index out of range.
        """
        raise NotImplementedError

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public, self.state()

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, np.ndarray]]) -> None:
        vars(self).update(state[0])
        self.restore(state[1])


def read_array(state: Mapping[str, np.ndarray], key: str, *shape: int) -> np.ndarray:
    """Return `state[key]`, or raise ValueError unless it is finite and has the given shape."""
    array = state[key]
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"a model's {key} do not fit its shape {shape}")
    return array


def read_indices(state: Mapping[str, np.ndarray], key: str, *shape: int, stop: int) -> np.ndarray:
    """Return `state[key]` as int64, or raise ValueError unless it holds integers in [0, stop)."""
    array = read_array(state, key, *shape)
    if array.dtype.kind not in "iu" or ((array < 0) | (array >= stop)).any():
        raise ValueError(f"a model's {key} are out of range")
    return array.astype(np.int64)
