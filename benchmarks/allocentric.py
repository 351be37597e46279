"""Each observer makes 100,000 reaches through vm.run, with a new scene for every reach. The plain per-trial
NumPy loop shares only parameter values with the product. It makes 2,000 reaches, and its time is scaled up.
The likelihood is that of a table of reaches which does not name its scenes, as one step of a fit takes it.
"""

import numpy as np

import visuomotor as vm
from benchmarks.allocentric_plain import plain_run
from benchmarks.measure import Ratio, Timing, timed
from visuomotor.circuits.landmark_observer.parameters import ObserverParameters
from visuomotor.protocols.allocentric_reach.measures import named_weights
from visuomotor.protocols.allocentric_reach.protocol import AllocentricReach
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings

TITLE = "Allocentric reaching"
CONDITIONS, REACHES, PLAIN_REACHES = 11, 100_000, 2000


def reach(repeats, models="glc,dlc"):
    return vm.run("allocentric-reach", set={"protocol": {"repeats": repeats, "models": models}}, seed=1)


def rows(scratch):
    work = "allocentric-reach"
    yield Timing(work, "4,400 reaches", timed(reach, 200)[0], timed(reach, 200)[0])
    yield Timing(work, "44,000 reaches (default)", None, timed(reach, 2000)[0])
    yield Timing(work, "440,000 reaches", None, timed(reach, 20_000)[0])

    settings = Settings.of(AllocentricReach).updated({"protocol.models": "dlc"})
    for repeats in (500, 5000):
        seconds, _ = timed(settings.protocol().misfit, Rig(settings), reach(repeats, "dlc"))
        yield Timing("Likelihood under DLC", f"{CONDITIONS * repeats:,} reaches", None, seconds)

    for model in ("glc", "dlc"):
        ours, recording = timed(reach, round(REACHES / CONDITIONS), model)
        plain, errors = timed(plain_run, ObserverParameters(), model, PLAIN_REACHES, np.random.default_rng(1))
        weight = named_weights(recording).loc[(model, "relevant 5"), "weight"]
        yield Ratio(
            f"{REACHES:,} reaches of {model.upper()}",
            "NumPy loop",
            "plain",
            ours,
            plain * REACHES / PLAIN_REACHES,
            f"five relevant objects weigh {weight:.2f} and {errors.mean() / 5:.2f}",
        )
