"""`fit`: the parameters that best account for a user's data or for the published findings."""

import logging
from pathlib import Path

import pandas as pd

from visuomotor.core.errors import InputError
from visuomotor.exploration.fitting import fitted
from visuomotor.exploration.runs import Exploration
from visuomotor.exploration.space import Space
from visuomotor.exploration.spec import FitSpec, SpecLike

log = logging.getLogger(__name__)


def fit(
    spec: SpecLike,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    progress: bool = True,
) -> pd.DataFrame:
    """Fit the bounded parameters of a spec, a TOML file or a dict of its keys, by CMA-ES.

    Returns a row for each parameter, with its `best` value and whether it is `constrained`. Its `attrs`
    hold "best", the values by name, and "match", the rows of the match on held-out data and fresh seeds.
    The other arguments are those of `sweep`.
    """
    read = FitSpec.of(spec)
    space = Space(read, {})
    exploration = Exploration(read, space, jobs, scheduler, retry_failed, progress)
    name = exploration.about["protocol"]
    if not (read.data or exploration.findings):
        raise InputError(f"There is nothing to fit {name} to: give [data] or `findings`.")
    with exploration.opened(out, overwrite):
        result = fitted(read, exploration)
    if failed := int((result.runs["status"] == "failed").sum()):
        log.warning("%d of %d runs failed; the search kept away from them.", failed, len(result.runs))
    if exploration.out:
        from visuomotor.exploration.fit_report import write_fit

        write_fit(result)
    table, match = result.parameters, result.match.to_dict("records")
    table.attrs |= {"best": space.at(result.best), "match": match, "runs_made": exploration.made}
    return table
