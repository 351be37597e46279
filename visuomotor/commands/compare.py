"""`compare` and `distances`: one or more models against a reference recording."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from visuomotor.analysis.comparison.matching import match
from visuomotor.analysis.comparison.scorecard import quick_distances, score
from visuomotor.analysis.comparison.sides import Options
from visuomotor.analysis.comparison.summary import caveats
from visuomotor.analysis.conditions import By
from visuomotor.analysis.defaults import chosen_epoch
from visuomotor.comparing import BehaviourComparison, Comparison
from visuomotor.core.errors import InputError
from visuomotor.protocols.runner.protocol import Protocol
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import Loadable, input_files, load
from visuomotor.recordings.reading.mapping import MapLike
from visuomotor.recordings.reading.tables import SUFFIXES
from visuomotor.recordings.recording import Recording
from visuomotor.recordings.saving import reusable
from visuomotor.storage.results import check_destination

MAX_MODELS = 15


def _comparing_protocol(models: Mapping[str, Recording]) -> Protocol | None:
    """The protocol that made these models, if it has its own comparison."""
    names = {model.provenance.get("protocol") for model in models.values()}
    for name in protocol_names():
        if name in names and (kind := find_protocol(name)).compare_trials is not Protocol.compare_trials:
            if len(names) > 1:
                raise InputError(f"A run of {name} can only be compared together with other runs of {name}.")
            return kind(kind.Parameters())
    return None


def _name(item: object, fallback: str) -> str:
    if not isinstance(item, str | PathLike):
        return fallback
    path = Path(item).resolve()
    return path.parent.name if path.name == "recording.nwb" else path.name if path.is_dir() else path.stem


def _as_simulation(item: object) -> Recording | None:
    """The recording, if a simulation made it. The mapping is meant for an animal's file, and not for that."""
    if isinstance(item, Recording):
        return item
    if isinstance(item, str | PathLike) and (
        Path(item).suffix.lower() == ".nwb" or (Path(item) / "run.toml").exists()
    ):
        try:
            recording = load(Path(item))
        except InputError:
            return None
        return recording if recording.provenance.get("simulated") else None
    return None


def compare(
    *recordings: Loadable | Sequence[Loadable] | Mapping[str, Loadable],
    align: str | Sequence[str] | None = None,
    window: Sequence[float] | None = None,
    epoch: str | Epoch | None = None,
    by: By = None,
    same_task: bool | None = None,
    min_rate: float = 1.0,
    seed: int = 0,
    map: MapLike = None,
    trials: str | Path | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Comparison | BehaviourComparison:
    """Score models against the last argument; write the result folder `out` if it is given.

    Each argument is a Recording, a file, or a folder or list of them to pool. A dict names its entries.
    align, window, epoch: compare only there. Of several events, each recording takes the first that it has.
    same_task: whether conditions and events mean the same on all sides, where the files do not tell.
    min_rate: units that fire less, in spikes a second, are left out on all sides.
    map: for the reference, and for any other file that is no simulation. trials: for the reference.

    Runs of a behavioural protocol, such as `grasp`, are set against a table of trials in that protocol's way.
    """
    if align and window is None:
        raise InputError("An event to align on needs a window: give its start and stop in seconds.")
    events = [align] if isinstance(align, str) else align or ["start"]
    epochs = [each for event in events if (each := chosen_epoch(event, window, epoch)) is not None]
    options = Options(epochs, by, same_task, min_rate, seed)
    given = [
        (name, reusable(item))
        for each in recordings
        for name, item in (each.items() if isinstance(each, Mapping) else [(None, each)])
    ]
    if not 2 <= len(given) <= MAX_MODELS + 1:
        raise InputError(f"A comparison takes 1 to {MAX_MODELS} models, and then the reference.")
    *models, (title, reference) = given
    inputs = [path for _, item in given for path in input_files(item, map, trials)]
    if out is not None:
        check_destination(out, overwrite, inputs)
    named: dict[str, Recording] = {}
    for number, (name, item) in enumerate(models, 1):
        name = str(name or _name(item, "model" if len(models) == 1 else f"model {number}"))
        while name in named:
            name += f" ({number})"
        named[name] = _as_simulation(item) or load(item, map=map)
    title = str(title or _name(reference, "reference"))
    while title in named:
        title += " (reference)"

    result: Comparison | BehaviourComparison
    if protocol := _comparing_protocol(named):
        if epochs or by or map or trials:
            raise InputError(f"A comparison of {protocol.name} takes no window, conditions, map or trials.")
        is_table = isinstance(reference, str | Path) and Path(reference).suffix.lower() in SUFFIXES
        data = (protocol.read_trials(Path(str(reference))) if is_table else None) or load(reference)
        title, compared = f"{', '.join(named)} against {title}", protocol.compare_trials(named, data)
        result = BehaviourComparison(title, *compared, caveats(named, data), _inputs=inputs)
    elif bare := [each for each, model in named.items() if not len(model.units)]:
        raise InputError(
            f"{bare[0]} has no units, and no comparison of its behaviour. "
            "If its protocol reads a table of trials, 'sweep' and 'fit' take that as [data]."
        )
    else:
        named[title] = load(reference, map=map, trials=trials)
        result = Comparison(named, score(match(named, options)), _inputs=inputs)
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


def distances(
    model: Recording,
    reference: Recording,
    measures: Sequence[str] | None = None,
    *,
    epoch: str | Epoch | None = None,
    by: By = None,
    same_task: bool | None = None,
    min_rate: float = 1.0,
    seed: int = 0,
) -> pd.Series:
    """How far a model is from a reference on each measure, in margins: quick, for sweeps and fits.

    It matches as `compare` does, and resamples nothing. `measures` names rows or groups of the scorecard.
    A measure that one side lacks, as a silent model does, is NaN.
    """
    options = Options([] if epoch is None else [epoch], by, same_task, min_rate, seed)
    wanted = [measures] if isinstance(measures, str) else measures
    return quick_distances(match({"model": model, "reference": reference}, options), wanted)
