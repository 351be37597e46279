"""The objects that HVA has learned: their features and templates, and the file that holds them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from visuomotor.circuits.attention.features import (
    CHANNELS,
    EARLY_VISION,
    PLACE,
    Features,
    Learning,
    channels,
    learn,
)
from visuomotor.core.errors import InputError, unknown
from visuomotor.core.files import whole_file
from visuomotor.core.seeds import generator
from visuomotor.core.stored import FORMAT_VERSION, check_format
from visuomotor.protocols.runner.learning import learned
from visuomotor.protocols.world.objects import SIDE, Objects, built_in
from visuomotor.protocols.world.renderer import Texture
from visuomotor.protocols.world.scenes import Desk, Scene, Screen

# Pixels by which a training view is off centre, at most.
JITTER = 3.0
# A feature joins an object's template if a view of it reaches this share of the feature's typical match.
TEMPLATE_MATCH = 0.93


def feature_count(objects: Objects, learning: Learning) -> int:
    return learning.features or max(10, sum(2 * min(len(pictures), 2) for pictures in objects.values()))


@dataclass(frozen=True, eq=False)
class Repertoire:
    """pictures: one of each object, by name. templates: objects × features, true for those that it drives."""

    pictures: dict[str, Texture]
    features: Features
    templates: NDArray[np.bool_]

    @classmethod
    def learned(cls, objects: Objects, desk: Desk | None, learning: Learning, seed: int) -> Self:
        """From sequences of views on the desk, or else on a screen. Only the templates use the names."""
        rng, side = generator(seed, "learning"), learning.patch * PLACE + 2 * EARLY_VISION.margin
        shape = (len(objects) * learning.runs, learning.run_length, CHANNELS, learning.patch, learning.patch)
        sequences = np.empty(shape, np.float32)
        # With more threads, the order of sums and so the last digits would depend on the machine.
        with threadpool_limits(1):
            for pictures, runs in zip(objects.values(), np.split(sequences, len(objects)), strict=True):
                for run, sequence in enumerate(runs):
                    scene = Scene(desk, rng) if desk else Screen(rng)
                    shown = pictures[run % len(pictures) :: learning.runs]
                    for view, patch in enumerate(sequence):
                        picture = shown[view % len(shown)]
                        patch[:] = channels(*scene.glimpse(picture, side, JITTER), inner=True)
            features, match = learn(sequences, feature_count(objects, learning), learning, rng)
        best = features.relative(match).reshape(len(features), len(objects), -1).max(axis=-1).T
        templates = best >= np.minimum(TEMPLATE_MATCH, best.max(axis=1, keepdims=True))
        return cls({name: pictures[0] for name, pictures in objects.items()}, features, templates)

    def template(self, name: str) -> NDArray[np.bool_]:
        if name not in self.pictures:
            raise unknown("object", name, self.pictures)
        return self.templates[list(self.pictures).index(name)]

    def table(self) -> pd.DataFrame:
        """A row an object: its features, and the objects that share one, which a search can confuse."""
        names = np.array(list(self.pictures))
        shared = self.templates @ self.templates.T & ~np.eye(len(names), dtype=bool)
        return pd.DataFrame(
            {
                "object": names,
                "features": [", ".join(map(str, np.flatnonzero(row))) for row in self.templates],
                "shared with": [", ".join(names[row]) for row in shared],
            }
        )

    def save(self, path: str | Path) -> None:
        pictures: Any = [(picture.grey, picture.alpha) for picture in self.pictures.values()]
        about: dict[str, Any] = {"format_version": FORMAT_VERSION, "names": list(self.pictures)}
        with whole_file(path) as draft, draft.open("wb") as file:
            np.savez(file, **about, pictures=pictures, templates=self.templates, **vars(self.features))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                check_format(file["format_version"].item(), path)
                names, (count, _, side, _) = file["names"].astype(str).tolist(), file["kernels"].shape
                shapes = {
                    "kernels": (count, CHANNELS, side, side),
                    "noise": (),
                    "typical": (count,),
                    "rivals": (count, count),
                    "templates": (len(names), count),
                    "pictures": (len(names), 2, SIDE, SIDE),
                }
                kernels, noise, typical, rivals, templates, pictures = (
                    np.asarray_chkfinite(file[name], np.float32).reshape(shape)
                    for name, shape in shapes.items()
                )
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise InputError(f"{path} is not a whole file of objects from 'visuomotor learn'.") from None
        textures = {name: Texture(*picture) for name, picture in zip(names, pictures, strict=True)}
        return cls(textures, Features(kernels, float(noise), typical, rivals), templates > 0)


@learned
def learned_built_in(names: tuple[str, ...], desk: Desk | None, learning: Learning, seed: int) -> Repertoire:
    return Repertoire.learned(built_in(names), desk, learning, seed)
