"""Study 3 of the thesis: a hammer and pliers, with and without the intention to use one."""

from statistics import fmean

from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.circuits.saam.parameters import THESIS
from visuomotor.protocols.grasp.readings import ABOVE_1, ALL, Held, showing
from visuomotor.protocols.runner.finding import Finding
from visuomotor.recordings.recording import Recording

TOOLS, BOTH = ("hammer", "pliers"), "hammer+pliers"
RUN = [showing(*TOOLS, BOTH, templates="tools", intentions=("none", *TOOLS))]


def _fingers_on_the_head(trial: Held) -> int:
    return int((trial.up[1:] > 5).sum())


def _held_for_use(trial: Held, tool: str) -> bool:
    """By its handle, and with its own template."""
    on_handle = not _fingers_on_the_head(trial) if tool == "hammer" else trial.right.min() > -70
    return trial.holds(tool, tool) and on_handle


def _wrong_intention_is_slower(run: Recording) -> float:
    pairs = (TOOLS, TOOLS[::-1])
    return min(Held(run, tool, other).duration / Held(run, tool, tool).duration for tool, other in pairs)


FINDINGS = (
    Finding(
        name="pliers_by_the_handles",
        claim="Without an intention pliers are held by the handles and recognised, alone and beside the "
        "hammer: the share of two.",
        published=1.0,
        source=f"{THESIS}, 7.1",
        role="fitted",
        accept=ALL,
        measure=lambda run: fmean([_held_for_use(Held(run, scene), "pliers") for scene in ("pliers", BOTH)]),
        runs=RUN,
    ),
    Finding(
        name="hammer_at_the_head",
        claim="Without an intention the hammer is held at its head: the fingers on it.",
        published=2.0,
        source=f"{THESIS}, 7.1",
        role="fitted",
        accept=(2, len(FINGERS) - 1),
        measure=lambda run: _fingers_on_the_head(Held(run, "hammer")),
        runs=RUN,
    ),
    Finding(
        name="hammer_undecided",
        claim="The hammer's template then leads, but stays below its threshold of 0.999: its last activity.",
        published="below threshold",
        source=f"{THESIS}, 7.1",
        role="fitted",
        accept=(0.5, 0.9989),
        measure=lambda run: Held(run, "hammer").row["template_hammer"],
        runs=RUN,
        cause="It depends closely on the hammer's head, whose size the thesis does not give: it holds at the "
        "height drawn here, and not at a ninth more or less.",
    ),
    Finding(
        name="intention_finds_the_handle",
        claim="With either intention each tool is held by its handle and wins its own template: the share of "
        "four trials.",
        published=1.0,
        source=f"{THESIS}, 7.2",
        role="fitted",
        accept=ALL,
        measure=lambda run: fmean(
            [_held_for_use(Held(run, tool, intention), tool) for tool in TOOLS for intention in TOOLS]
        ),
        runs=RUN,
    ),
    Finding(
        name="wrong_intention_is_slower",
        claim="The wrong intention is slower than the right one: the smaller of the two tools' ratios.",
        published="slower",
        source=f"{THESIS}, 7.2",
        role="fitted",
        accept=ABOVE_1,
        measure=_wrong_intention_is_slower,
        runs=RUN,
    ),
    Finding(
        name="intended_tool_wins",
        claim="Of both tools the intended one is taken: the share of two trials.",
        published=1.0,
        source=f"{THESIS}, 7.2",
        role="fitted",
        accept=ALL,
        measure=lambda run: fmean([_held_for_use(Held(run, BOTH, tool), tool) for tool in TOOLS]),
        runs=RUN,
    ),
)
