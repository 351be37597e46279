"""The tables, the `run.toml` and the page of a finished fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from visuomotor.analysis.figures.style import COLOURS, GREY, label, legend, panels, wrapped_panels
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.exploration.constraints import STEP
from visuomotor.exploration.evaluation import column
from visuomotor.exploration.figures import short_name
from visuomotor.exploration.fitting import Fit
from visuomotor.exploration.shared_report import failure_section, methods_at, write_exploration
from visuomotor.exploration.targets import SpikeTarget, Target
from visuomotor.reporting.page import cell_text
from visuomotor.reporting.run_report import findings_section
from visuomotor.storage.run_file import RunFile


def _progress(fit: Fit) -> Figure:
    figure, ((ax,),) = panels(width=7)
    losses = np.concatenate(fit.found.history)
    number = np.arange(len(losses))
    handles = ax.plot(number, losses, ".", color=GREY, markersize=3)
    handles += ax.step(number, np.minimum.accumulate(losses), where="post", color=COLOURS[0])
    ax.set_yscale("log" if losses.min() > 0 else "symlog")
    label(ax, "Evaluation", "Loss")
    legend(figure, handles, ["each point", "least so far"])
    return figure


def _scans(fit: Fit) -> Figure:
    space = fit.exploration.space
    figure, axes = wrapped_panels(len(space.axes), 3, 2.8)
    for ax, axis, best, each in zip(axes, space.axes, fit.best, fit.constraints, strict=True):
        ax.plot(list(map(axis.value, each.places)), each.losses, "o-", color=COLOURS[0], markersize=3)
        ax.axhspan(fit.loss, fit.loss + fit.tolerance, color=COLOURS[2], alpha=0.2)
        ax.axvline(axis.value(best), color=GREY, linewidth=0.8)
        if axis.log:
            ax.set_xscale("log")
        label(ax, short_name(space, axis.name), "Loss", each.verdict.partition(" with ")[0])
    return figure


def _verdicts(fit: Fit) -> Iterator[dict[str, Any]]:
    """The findings on the fresh seeds. Whatever their role was before, it is now "fitted"."""
    for each in fit.exploration.findings:
        values = [(row.get(column(each.name), np.nan), row["reason"]) for row in fit.fresh["best"]]
        yield replace(each, role="fitted").verdict(values)


def _likelihood(fit: Fit, target: Target) -> dict[str, float]:
    if target.held_out is None or not fit.exploration.evaluator.protocol.misfit_is_likelihood:
        return {}
    held_out, fitted = -fit.match["best"] * [len(target.held_out.trials), len(target.data.trials)]
    aic = 2 * len(fit.best) - 2 * fitted
    return {"log_likelihood": fitted, "held_out_log_likelihood": held_out, "aic": aic}


def _match_section(target: Target, match: pd.DataFrame, likelihood: dict[str, float], seeds: str) -> Section:
    by = target.held_out_by
    sizes = [len(getattr(part, by)) for part in (target.data, target.held_out)]
    parts: list[Any] = [f"The search saw {sizes[0]:,} {by}, and {sizes[1]:,} were held out. {seeds}"]
    caption = "The distance is the protocol's own."
    if isinstance(target, SpikeTarget):
        caption = (
            "Each gap is in units of the margin within which 'compare' calls a measure equivalent; the "
            "distance is their root mean square. data_itself sets the fitted part against the held-out part."
        )
    elif likelihood:
        caption = "The distance is the negative log-likelihood of a trial, in nats."
        sentence = (
            "Log-likelihood: {:,.1f} on the fitted trials and {:,.1f} on the held-out ones. AIC: {:,.1f}."
        )
        parts.append(sentence.format(*likelihood.values()))
    return Section("Match", [*parts, ReportTable(match, caption)])


def write_fit(fit: Fit) -> None:
    exploration, parameters, match = fit.exploration, fit.parameters, fit.match
    best, target = exploration.space.at(fit.best), exploration.evaluator.target
    files = fit.spec.data.file if fit.spec.data else []
    sources = tuple(path.name for path in files) or ("the published findings",)
    findings, likelihood = list(_verdicts(fit)), _likelihood(fit, target) if target else {}
    first, *_, last = (row["seed"] for row in fit.fresh["best"])
    seeds = f"Values are means and sds over the seeds {first} to {last}, which the search did not use."
    lead = f"Fitted to {', '.join(sources)}. "
    if target:
        change = "the distance went from {} to {}.".format(*map(cell_text, match.loc[0, ["start", "best"]]))
        lead += f"On held-out {target.held_out_by} and fresh seeds, {change}"
        opening = _match_section(target, match, likelihood, seeds)
    else:
        lead += f"On fresh seeds, {sum(each['passed'] for each in findings)} of {len(findings)} hold."
        opening = findings_section("Match", findings, seeds)
    loose = parameters.loc[~parameters["constrained"], "parameter"]
    lead += f" Not constrained: {', '.join(loose)}." if len(loose) else " Every parameter is constrained."
    lead += " The best point is in run.toml."

    method = (
        f"Each parameter was moved by {STEP:.0%} of its range each way. It is constrained if the loss "
        f"then rose by more than {cell_text(fit.tolerance)}, alone and with the others refitted."
    )
    caption = "The loss along each parameter alone. A rise within the green band cannot be told from none."
    scans = Plot("scans", _scans(fit), caption)
    used_up = "It used up its evaluations; with more, the same command goes on from here."
    ending = "It converged." if fit.found.converged else used_up
    made = sum(map(len, fit.found.history))
    searched = f"CMA-ES made {made:,} evaluations, each on the seeds {fit.spec.seeds}. {ending}"
    sections = [
        opening,
        Section("Parameters", [ReportTable(parameters.drop(columns="constrained"), method), scans]),
        Section("Search", [searched, Plot("search", _progress(fit), "The loss on the fitted data.")]),
        *failure_section(fit.runs, exploration.space.names, "They count as worse than any other."),
        methods_at(exploration, best, "best"),
    ]
    summary = {
        "search": fit.spec.search.model_dump(),
        "best": best,
        "loss": fit.loss,
        "converged": fit.found.converged,
        "unconstrained": list(loose),
        "held_out_by": target and target.held_out_by,
        "match": match.to_dict("records"),
        **likelihood,
        "findings": findings,
    }
    settings = exploration.space.defaults.updated(exploration.space.fixed | best, fit.spec.seeds[0])
    run = RunFile(settings, exploration.evaluator.backend, sources)
    tables = {"results": fit.runs, "parameters": parameters, "match": match}
    write_exploration(exploration, tables, lead, sections, summary, run)
