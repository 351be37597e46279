"""The sections that `analyze` adds to the overview. Each can also join a protocol's report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from visuomotor.analysis import fields, glm, time_course
from visuomotor.analysis.conditions import animals
from visuomotor.analysis.correlations import APART, cross_correlogram, noise_correlations, recorded_together
from visuomotor.analysis.decoding import RESAMPLES, decode_across_time, decode_by_unit_count, decode_over_time
from visuomotor.analysis.defaults import counting_window, with_trials
from visuomotor.analysis.figures import coding, interactions
from visuomotor.analysis.regression import modulation_indices, regression
from visuomotor.analysis.report import unit_sections
from visuomotor.analysis.report.sections import Plot, ReportTable, Section
from visuomotor.analysis.report.treatment_sections import treatment_parts
from visuomotor.analysis.report.unit_sections import NOT_ANALYSED, Contents, View, attempt
from visuomotor.analysis.tuning import ALPHA
from visuomotor.core.errors import InputError
from visuomotor.core.seeds import generator
from visuomotor.recordings.recording import Recording

# The report takes at most this many, so that it stays quick. The functions themselves take more.
GLM_UNITS, PAIRED_UNITS, DECODED_UNITS, CORRELOGRAM_TRIALS, SIGNALS = 60, 300, 300, 300, 6
# Signals in these units are traces of the eyes and the hand, not field potentials.
OF_THE_BODY = ("deg", "cm")


def _at_most(recording: Recording, n: int, rows: np.ndarray | None = None) -> tuple[Recording, str]:
    """The recording, or n of its units at random, and a sentence that says so."""
    rows = np.arange(len(recording.units)) if rows is None else rows
    if len(rows) <= n:
        return recording if len(rows) == len(recording.units) else recording.select(units=rows), ""
    drawn = np.sort(generator(0, "report").choice(rows, n, replace=False))
    return recording.select(units=drawn), f" The report takes {n} of the {len(rows)} units, at random."


def _counted(reasons: pd.Series) -> str:
    return "; ".join(f"{count} {reason}" for reason, count in reasons[reasons != ""].value_counts().items())


def sliding_parts(view: View) -> Contents:
    tests = {
        each.start: time_course.sliding_tuning(view.recording, each, view.by) for each in view.alignments
    }
    found = {event: pd.DataFrame(time_course.latencies(p["condition"])) for event, p in tests.items()}
    figure = coding.sliding_figure(tests, {event: found[event]["latency_s"].to_numpy() for event in found})
    caption = (
        f"Above, the ANOVA (p < {ALPHA}) in windows of {1000 * time_course.WIDTH:g} ms, at their centres. "
        f"Below, each unit's latency: the first of six successive windows, {1000 * time_course.STEP:g} ms "
        f"apart, in which it tells the conditions apart at p < {time_course.LATENCY_ALPHA}."
    )
    rows = [
        (event, each["latency_s"].count(), each["latency_s"].median(), _counted(each["reason"]))
        for event, each in found.items()
    ]
    table = pd.DataFrame(rows, columns=["event", "units with a latency", "median (s)", "other units"])
    return [Plot("sliding-tuning", figure, caption), ReportTable(table)]


def regression_parts(view: View) -> Contents:
    indices, fits, parts = modulation_indices(view.recording, view.focus, view.by), None, Contents()
    medians = indices.iloc[:, 1:].median().to_numpy()
    table = pd.DataFrame({"variable": view.conditions.columns, "median index": medians})
    caption = f"In {view.focus}. The index is (highest − lowest) / (highest + lowest)"
    caption += " of a variable's mean rates."
    try:
        fits = regression(view.recording, view.focus, view.by)
        signs = np.sign(fits.filter(regex="^beta_").to_numpy()) * (
            fits.filter(regex="^p_").to_numpy() < ALPHA
        )
        table["rising"], table["falling"] = (signs > 0).sum(axis=0), (signs < 0).sum(axis=0)
        table["units tested"] = fits["r2"].count()
        caption += f" Slopes are from one linear regression on all variables, and count at p < {ALPHA}."
    except InputError as reason:
        parts.append(f"No regression. {reason}")
    return [Plot("regression", coding.regression_figure(fits, indices), caption), ReportTable(table), *parts]


def fingerprint_parts(view: View) -> Contents:
    recording, drawn = _at_most(view.recording, GLM_UNITS)
    table = glm.glm_fingerprints(recording, by=view.by)
    fitted = table["n_blocks"].dropna()
    reasons = _counted("with " + table["reason"][table["reason"] != ""])
    left_out = f" Left out: {reasons}." if reasons else ""
    if fitted.empty:
        raise InputError(f"No unit has a fingerprint.{left_out}")
    caption = (
        "Poisson regression of counts in 40 ms bins on each epoch's condition and the unit's own history "
        "(after Diomedi et al. 2020). A block's weight is the share of the held-out fit that is lost "
        "without it. The epochs that matter make up 85% of a unit's summed epoch weights."
    )
    return [
        f"{(fitted > 1).sum()} of {len(fitted)} units need more than one epoch. The median held-out "
        f"pseudo-R² is {table['pseudo_r2'].median():.2g}.{drawn}{left_out}",
        Plot("fingerprints", coding.fingerprint_figure(table), caption),
    ]


def decoding_parts(view: View) -> Contents:
    (recording, drawn), window = _at_most(view.recording, DECODED_UNITS), view.alignments[-1]
    length = window.stop_offset - window.start_offset
    width = max(0.1 if length > 0.6 else 0.05, length / 40)
    course = decode_over_time(recording, window, view.by, width)
    across = decode_across_time(recording, window, view.by, width)
    counts = decode_by_unit_count(recording, view.focus, view.by)
    used = course.iloc[0]
    caption = (
        f"The nearest class mean of z-scored counts in {1000 * width:.3g} ms bins, cross-validated in five "
        f"folds: {used['n_units']:.0f} of {len(recording.units)} units, {used['n_conditions']:.0f} of "
        f"{len(view.conditions)} conditions and {used['repeats']:.0f} trials of each. Trials are drawn for "
        f"each unit apart, {RESAMPLES} times, so noise correlations play no part. Bands are standard "
        f"deviations; the dotted line is chance.{drawn}"
    )
    figure = coding.decoding_figure(window.start, course, across, counts, str(view.focus))
    return [Plot("decoding", figure, caption)]


def trajectory_parts(view: View) -> Contents:
    window = view.alignments[-1]
    found = time_course.pca_trajectories(view.recording, window, view.by, min(3, len(view.recording.units)))
    caption = (
        f"Principal components of the mean spike density of {len(found.loadings)} units, from {window}, "
        f"with the variance that each explains. Open circles mark the start, and filled ones {window.start}."
    )
    return [Plot("trajectories", coding.trajectory_figure(found, window.start), caption)]


def correlation_parts(view: View) -> Contents:
    groups = recorded_together(view.recording)
    if not groups:
        raise InputError(APART)
    recording, drawn = _at_most(with_trials(view.recording), PAIRED_UNITS, np.sort(np.concatenate(groups)))
    epoch = view.epoch or counting_window(recording)
    pairs = noise_correlations(recording, epoch, view.by)
    if pairs["noise_r"].isna().all():
        raise InputError(f"No two units that were recorded together both fire in {epoch}.")
    within = "with no conditions to take out, so tuning counts too"
    within = "z-scored within conditions" if view.conditions.columns else within
    caption = f"Correlations of rates in {epoch}, {within}, for units that were recorded together.{drawn}"
    rows = pairs[["row_a", "row_b"]].to_numpy()
    a, b = rows[np.diff(recording.spike_index)[rows].prod(axis=1, dtype=float).argmax()]
    try:
        first = recording.select(trials=recording.unit_trials[a][:CORRELOGRAM_TRIALS])
        correlogram = cross_correlogram(first, a, b, view.epoch, view.by)
        caption += " The cross-correlogram is of the pair with most spikes,"
        caption += f" in up to {CORRELOGRAM_TRIALS} trials."
    except InputError as reason:
        correlogram, caption = None, f"{caption} No cross-correlogram: {reason}"
    title = "Units {} and {}".format(*recording.units["unit"].iloc[[a, b]])
    figure = interactions.correlation_figure(pairs, correlogram, title)
    return [
        f"The mean noise correlation of {pairs['noise_r'].count():,} pairs is {pairs['noise_r'].mean():.3f}.",
        Plot("correlations", figure, caption),
    ]


def field_parts(view: View) -> Contents:
    signals = {name: each for name, each in view.recording.signals.items() if each.unit not in OF_THE_BODY}
    parts = Contents()
    if not signals:
        raise InputError("The recording has no signals, such as a field potential.")
    for number, (name, signal) in enumerate(list(signals.items())[:SIGNALS], 1):
        try:
            power = fields.spectrum(view.recording, name, view.epoch)
        except InputError as reason:
            parts.append(str(reason))
            continue
        caption, locking = f"Welch spectrum of {name}; grey lines are single channels.", {}
        for band, limits in fields.BANDS.items() if len(view.recording.units) else ():
            try:
                ppc = fields.spike_field_locking(view.recording, name, limits, epoch=view.epoch)["ppc"]
                locking[f"{band}\n{limits[0]:g}–{limits[1]:g} Hz"] = ppc
            except InputError as reason:
                caption += f" No locking in {band}: {reason}"
        if locking:
            caption += f" Locking is to the channel {signal.channels[0]}."
        figure = interactions.field_figure(name, signal.unit, power, locking)
        parts.append(Plot(f"signal-{number}", figure, caption))
    if len(signals) > SIGNALS:
        parts.append(f"These are the first {SIGNALS} of {len(signals)} signals.")
    return parts


def _animal_sections(view: View) -> list[Section]:
    sections = []
    for number, (name, recording) in enumerate(animals(view.whole).items(), 1):
        own = replace(view, whole=recording)
        parts: Contents = [f"{len(recording.units):,} units and {len(recording.trials):,} trials."]
        for build in (unit_sections.firing_parts, unit_sections.tuning_parts, unit_sections.population_parts):
            parts += [
                replace(part, name=f"animal-{number}-{part.name}") if isinstance(part, Plot) else part
                for part in attempt("", build, own).parts
            ]
        sections.append(Section(f"Animal {name}", parts))
    return sections


def analysis_sections(view: View) -> list[Section]:
    """The whole report of `analyze`. One table gives the reasons for the analyses that are left out."""
    builders = {
        "Tuning over time": sliding_parts,
        "Regression": regression_parts,
        "Mixed selectivity": fingerprint_parts,
        "Decoding": decoding_parts,
        "Trajectories": trajectory_parts,
        "Correlations": correlation_parts,
        "Signals": field_parts,
        "Treatment": treatment_parts,
    }
    sections, skipped, recording = [], [], view.whole
    for section in [*unit_sections.view_sections(view), *(attempt(*each, view) for each in builders.items())]:
        if isinstance(first := section.parts[0], str) and first.startswith(NOT_ANALYSED):
            skipped.append({"analysis": section.title, "reason": first.removeprefix(NOT_ANALYSED)})
        else:
            sections.append(section)
    sections += _animal_sections(view)
    if skipped:
        sections.append(Section("Not analysed", [ReportTable(pd.DataFrame(skipped))]))
    about: Contents = [f"Source: {recording.source}.", *map(str, recording.provenance.get("notes", []))]
    if recording.events:
        about.append(f"Events: {', '.join(recording.events)}.")
    if recording.epochs:
        about.append(f"Epochs: {'; '.join(f'{name}, {each}' for name, each in recording.epochs.items())}.")
    return [*sections, Section("The recording", about)]
