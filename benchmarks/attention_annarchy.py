"""A search in ANNarchy, with its shared-weight convolutions, in single precision.

Each of ANNarchy's projections and global operations takes a step, so its rates lag ours a little.
"""

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.v6a_annarchy import FAST_FLAGS
from visuomotor.circuits.attention import connections
from visuomotor.circuits.attention.connections import VISUAL_SHARES
from visuomotor.circuits.axis_weights import source_count, synapses_onto, target_count


def gaussian(side, sd, normalised=True):
    """1 × side × side, with a row and column of zeros in front if the side is even."""
    taps = np.r_[np.zeros(1 - side % 2), connections.gaussian(side, sd)]
    return np.outer(taps, taps)[None] / (taps.sum() ** 2 if normalised else 1)


def listed(axes):
    """A projection's weights, as sources × targets."""
    sources, weights = synapses_onto(axes, np.arange(target_count(axes)))
    exists = np.nonzero(weights)
    return csr_matrix(
        (weights[exists], (sources[exists], exists[1])), (source_count(axes), target_count(axes))
    )


def annarchy_search(loop, template, folder):
    """Compile it. The result simulates a drive for some seconds from rest, and gives the movement cells."""
    import ANNarchy as ann
    from ANNarchy.extensions.convolution import Convolution

    p, wiring = loop.parameters, loop.blueprint()
    network = ann.Network(dt=1000 * p.dt)
    network.config(dtype=ann.float32, num_threads=1, suppress_warnings=True)
    tau, places = 1000 * p.tau, loop.size("fef_visual")

    def population(like, equations, *local):
        neuron = ann.Neuron(
            parameters={name: ann.Parameter(0.0, "local") for name in local}, equations=equations
        )
        return network.create(loop.shape(like), neuron)

    first = population(
        "hva_input",
        [
            f"A = 1.0 + {p.spatial_gain} * sum(focus) + sum(feedback)",
            f"S = {p.feature_suppression} * sum(rivals) + {p.spatial_suppression} * sum(behind)",
            f"{tau} * dx/dt = {p.input_peak} * drive * A / ({p.semisaturation} + drive * (A + S)) - x",
            "r = power(x, 4)",
        ],
        "drive",
    )
    second = population(
        "hva_pooling",
        [
            f"QB = sqrt(sqrt(sum(powers))) * (1.0 + {p.template_gain} * sought)",
            f"{tau} * dr/dt = {p.pooling_peak} * QB / (1.0 + QB) - r",
        ],
        "sought",
    )
    nearby = population("hva_pooling", ["r = power(sum(nearby), 3)"])
    fef = population(
        "fef_visual",
        [
            "around = sum(around)",
            "M = sum(held)",
            "D = pos(max(around) - around)",
            "cubed = power(D, 3)",
            f"U = clip({p.selection_gain} * sum(seen) / (1.0 + {p.crowding * places} * mean(v))"
            f" - {p.competition} * D + {p.delay_gain} * (2.0 * M - max(M)), 0.0, 1.5)",
            f"seen = clip(2.0 * ({p.visual_gain - p.template_caution} * sum(strongest)"
            f" - {p.visual_threshold}), 0.0, 1.0)",
            f"{tau} * dv/dt = seen - v",
            f"kept = clip(4.0 * (sum(seen) + 2.0 * M - {p.delay_inhibition * places} * mean(y)"
            f" - {p.delay_threshold}), 0.0, 1.0)",
            f"{tau} * dy/dt = hold * kept - y",
            *(
                f"{tau} * dz{k}/dt = {b:.1f} * U + {1 - b:.1f} * m - z{k}"
                for k, b in enumerate(VISUAL_SHARES)
            ),
            "r = (z0 + z1 + z2 + z3 + z4 + z5) / 6.0",
            f"urge = pos({p.movement_gain} * r - {p.movement_inhibition} * max(r))",
            f"{1000 * p.tau_movement} * dm/dt = urge - m",
        ],
        "hold",
    )

    def convolve(source, target, name, kernel, psp="w * pre.r", operation="sum"):
        scale = np.divide(source.geometry, target.geometry)
        centres = (np.argwhere(np.ones(target.geometry)) * scale + 1e-6).astype(int).tolist()
        projection = network.connect(Convolution(source, target, name, psp=psp, operation=operation))
        projection.connect_filter(kernel, subsampling=centres)

    convolve(first, second, "powers", gaussian(6, 5 / 3))
    convolve(second, first, "feedback", gaussian(3, 0.83, normalised=False), operation="max")
    convolve(second, nearby, "nearby", np.ones((1, 3, 3)), operation="max")
    for name, rate in (("seen", "v"), ("held", "y"), ("around", "r")):
        convolve(fef, fef, name, gaussian(9, 1.5), f"w * pre.{rate}")
    for name, rate in (("focus", "r"), ("behind", "cubed")):
        convolve(fef, first, name, np.ones((1, 1, 1)), f"w * pre.{rate}")
    for source, target, name, ours, operation in (
        (nearby, first, "rivals", "rivalry", "sum"),
        (second, fef, "strongest", "salience", "max"),
    ):
        weights = listed(wiring[ours].axes)
        network.connect(source, target, name, ann.Synapse(operation=operation)).from_sparse(weights)
    network.compile(str(folder), compiler_flags=FAST_FLAGS, silent=True)

    def run(drive, duration):
        network.reset()
        first.drive = drive
        second.sought = np.broadcast_to(template[:, None, None], second.geometry).astype(float)
        network.simulate(1000 * duration)
        return np.ravel(fef.m)

    return run
