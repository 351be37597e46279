"""`learn`: teach HVA your own objects, for `object-search` and `look-and-reach`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from visuomotor.circuits.attention.features import Learning
from visuomotor.core.errors import InputError
from visuomotor.core.files import check_inputs_survive, dotted
from visuomotor.core.parameters import SeededParameters
from visuomotor.protocols.world.objects import read_objects
from visuomotor.protocols.world.repertoire import Repertoire
from visuomotor.protocols.world.scenes import Desk


class _LearningSettings(SeededParameters):
    learning: Learning = Learning()
    desk: Desk = Desk()


def learn(
    *pictures: str | Path,
    out: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
    seed: int | None = None,
    overwrite: bool = False,
) -> Repertoire:
    """Learn features from sequences of views of these objects, laid on the desk in changing poses.

    Args:
        pictures: An image or a folder of images for each object, named after it; or one folder of those.
        out: The file to write, for `protocol.learned`.
        set: Values for `learning.NAME` and `desk.NAME`.
        seed: Seed of the views; 0 by default.
        overwrite: Whether that file may be replaced.
    """
    settings = _LearningSettings().updated({"seed": seed, **dotted(set or {})})
    if out is not None:
        if (out := Path(out).expanduser()).is_dir():
            raise InputError(f"{out} is a folder. Name a file, such as objects.npz.")
        # An .npz file in a folder of pictures is not read.
        check_inputs_survive(
            [out], [each for each in pictures if out.suffix != ".npz" or Path(each).is_file()]
        )
        if out.exists() and not overwrite:
            raise InputError(f"{out} exists. Choose another name, or pass --overwrite.")
    objects = read_objects([Path(each) for each in pictures])
    repertoire = Repertoire.learned(objects, settings.desk, settings.learning, settings.seed or 0)
    if out is not None:
        repertoire.save(out)
    return repertoire
