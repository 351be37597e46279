"""The loop against a plain reading of its equations, and against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from scipy import ndimage

import visuomotor as vm
from visuomotor.circuits.attention.connections import Layout
from visuomotor.circuits.attention.features import CHANNELS, Features, Learning, learn
from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.attention.parameters import AttentionParameters
from visuomotor.circuits.block import Block, Change, Controller, Input, Probe
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.protocols.world.looking import steady

ROWS, COLUMNS = 20, 46
RIVALS = 1 - np.eye(2, dtype=np.float32)
LOOP = AttentionLoop(
    AttentionParameters(), 0, Layout(ROWS, COLUMNS, 1.0, RIVALS, (22.5, 9.5), compiled=False)
)
COARSE = AttentionLoop(AttentionParameters(), 0)
RATES = {
    "r": "hva_input",
    "h": "hva_pooling",
    "v": "fef_visual",
    "z": "fef_visuomovement",
    "d": "fef_delay",
    "m": "fef_movement",
}


def blobs(*where, shape=(ROWS, COLUMNS)):
    drive, (y, x) = np.zeros((2, *shape)), np.indices(shape)
    for feature, row, column in where:
        drive[feature] += (np.exp(-((y - row) ** 2 + (x - column) ** 2) / 8) - 0.1).clip(0)
    return drive


def gaussian(side, sd):
    offsets = np.arange(side) - (side - 1) / 2
    return np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * sd**2))


def blur(image, side=9, sd=1.5):
    kernel = gaussian(side, sd)
    return ndimage.correlate(image, kernel / kernel.sum(), mode="constant", origin=side % 2 - 1)


def reference(drive, template, hold, steps):
    r, h, z = np.zeros_like(drive), np.zeros_like(drive[:, ::2, ::2]), np.zeros((6, ROWS, COLUMNS))
    v, d, m = np.zeros((3, ROWS, COLUMNS))
    y, x = np.indices(v.shape)
    peripheral = np.hypot(y - (ROWS - 1) / 2, x - (COLUMNS - 1) / 2) > 8
    b = np.linspace(1, 0, 6)[:, None, None]

    def spread(maps):
        return maps.repeat(2, -1).repeat(2, -2)

    for _ in range(steps):
        vbar = z.mean(axis=0)
        around = np.lib.stride_tricks.sliding_window_view(np.pad(h, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))
        behind, seen, held = blur(vbar).max() - blur(vbar), blur(v), blur(d)
        a = 1 + 4 * vbar + spread((around * gaussian(3, 0.83)).max(axis=(-1, -2)))
        s = 8 * spread(np.tensordot(RIVALS, around.max(axis=(-1, -2)) ** 3, 1)) + 16 * behind**3
        q = np.array([blur(each**4, 6, 5 / 3)[::2, ::2] for each in r]) ** 0.25
        q = q * (1 + 1.75 * template[:, None, None])
        u = (1.4 * seen / (1 + 0.0015 * v.sum()) - 2 * behind + 1.2 * (2 * held - held.max())).clip(0, 1.5)
        r, h, v, z, d, m = (
            r + (1.066 * drive * a / (0.4 + drive * (a + s)) - r) / 10,
            h + (1.35 * q / (1 + q) - h) / 10,
            v + ((2 * ((1.7 - 0.7 * template.max()) * spread(h.max(axis=0)) - 0.4)).clip(0, 1) - v) / 10,
            z + (b * u + (1 - b) * m - z) / 10,
            d + (hold * peripheral * (4 * (seen + 2 * held - 0.02 * d.sum() - 0.15)).clip(0, 1) - d) / 10,
            m + ((1.3 * vbar - 0.3 * vbar.max()).clip(0) - m) / 65,
        )
    return dict(zip(RATES, (r, h, v, z, d, m), strict=True))


@pytest.mark.parametrize("plain", [False, True])
def test_synapses_and_trials_side_by_side_follow_the_equations(plain):
    cases = [
        (blobs((0, 9, 5), (1, 11, 9), (1, 1, 44)), np.array([True, False]), 0),
        (blobs((0, 9, 22), (1, 12, 38)), np.array([False, False]), 1),
    ]
    probes = {rate: Probe(f"{group}.{rate}", [0.119]) for rate, group in RATES.items()}
    blocks = [
        Block(
            0.12,
            inputs={"features": steady(drive), "hold": steady(hold), "template": steady(template)},
            probes=probes,
        )
        for drive, template, hold in cases
    ]
    for case, output in zip(
        cases, Simulator(LOOP, compile=False, plain=plain).run_together(blocks), strict=True
    ):
        expected = reference(*case, 120)
        assert expected["m"].max() > 0.2 and (expected["d"].max() > 0.5) == case[2]
        for rate, values in output.probes.items():
            np.testing.assert_allclose(values[0], expected[rate].ravel(), atol=2e-4, err_msg=rate)


@settings(max_examples=1, deadline=None, phases=[Phase.explicit, Phase.generate])
@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 1), st.integers(0, 59), st.integers(0, 89)), max_size=4),
        min_size=1,
        max_size=3,
    )
)
@example([[(0, 0, 0), (0, 59, 30), (0, 30, 89), (1, 5, 52)], [(0, 8, 40), (0, 34, 40)], []])
def test_leaving_out_silent_cells_changes_nothing(trials):
    """A controller keeps the maps whole."""
    simulator = Simulator(LOOP.over(LOOP.layout._replace(rows=60, columns=90)))
    probes = {rate: Probe(f"{group}.{rate}", [0.05, 0.099]) for rate, group in RATES.items()}
    inputs = [{"features": steady(blobs(*where, shape=(60, 90)))} for where in trials]
    packed, whole = (
        simulator.run_together(
            [Block(0.1, inputs=each, probes=probes, controller=controller) for each in inputs]
        )
        for controller in (None, Controller(1, lambda *_: None))
    )
    for one, other in zip(packed, whole, strict=True):
        for rate in RATES:
            np.testing.assert_allclose(one.probes[rate], other.probes[rate], atol=1e-4, err_msg=rate)


def test_the_template_chooses_and_fixation_or_absence_withholds_the_saccade():
    both, one = blobs((0, 6, 8), (1, 13, 35)), blobs((1, 13, 35))
    blocks = [
        Block(
            0.35,
            inputs={
                "features": steady(drive),
                "fixation": steady(fixation),
                "template": steady(np.arange(2) == sought),
            },
            until="saccade_on",
        )
        for drive, sought, fixation in ((both, 0, 0), (both, 1, 0), (both, 0, 1), (one, 0, 0))
    ]
    first, second, fixating, absent = map(LOOP.saccade, Simulator(LOOP).run_together(blocks))
    assert first[1:] == pytest.approx((33.5, 25.5), abs=2) and second[1:] == pytest.approx(
        (141.5, 53.5), abs=2
    )
    assert 0.15 < first.time < 0.3 and fixating is None and absent is None


def test_amplification_is_contrast_gain_and_stimulation_reaches_undriven_cells():
    """With the pooling layer silent and vbar held at 0.5, A is 3, and r is half its peak at E = 0.4 / A."""
    drive = np.zeros(LOOP.size("hva_input"))
    drive[[400, 401]] = 0.4, 0.4 / 3
    silent = Change("hva_pooling.gain", [0], [0])
    attended = Change("fef_visuomovement.drive", [0], [0.5])
    probes = {"r": Probe("hva_input.r", [0.149], [400, 401]), "h": Probe("hva_pooling.h", [0.149], [100])}
    loop = AttentionLoop(AttentionParameters(spatial_suppression=0, movement_gain=0), 0, LOOP.layout)
    plain, amplified, stimulated = Simulator(loop).run_together(
        [
            Block(0.15, inputs={"features": Input([0], [drive])}, changes=changes, probes=probes)
            for changes in ([silent], [silent, attended], [Change("hva_input.drive", [0], [0.1])])
        ]
    )
    assert (plain.probes["r"][0, 0], amplified.probes["r"][0, 1]) == pytest.approx((0.533, 0.533), abs=1e-3)
    assert stimulated.probes["h"][0, 0] == pytest.approx(1.35 * 0.1 / 1.1, abs=1e-3)


def lights(*places, **inputs):
    shown = {"features": sum(COARSE.light(*place) for place in places), **inputs}
    return Block(0.5, inputs={port: steady(values) for port, values in shown.items()}, until="saccade_on")


def aim(output):
    return [output.outputs[f"saccade_{axis}"][0] for axis in ("version", "elevation")]


def test_the_compiled_coarse_loop_selects_a_light_and_a_bias_chooses_between_two():
    simulator, places = Simulator(COARSE), [(12, 7), (-10, -15)]
    assert aim(simulator.run(lights(places[0]))) == pytest.approx(places[0], abs=0.4)
    for place in places:
        output = simulator.run(lights(*places, bias=0.1 * COARSE.light(*place)))
        assert aim(output) == pytest.approx(place, abs=0.4)
        assert COARSE.fields("priority")[output.outputs["priority"].argmax()] == pytest.approx(place, abs=1.2)
    assert aim(simulator.run(lights(places[0], fixation=1))) == [0, 0]


def test_compiled_filters_do_what_the_synapses_do():
    """The lights touch the edges, and one is held."""
    probes = {rate: Probe(group, [0.05, 0.149]) for rate, group in RATES.items()}
    block = replace(lights((23, 23), (-23, -20), (12, 0), hold=1), duration=0.15, probes=probes, until=None)
    fast, plain = Simulator(COARSE).run(block), Simulator(COARSE, compile=False, plain=True).run(block)
    for rate in RATES:
        assert plain.probes[rate].max() > 0.2
        np.testing.assert_allclose(fast.probes[rate], plain.probes[rate], atol=2e-4, err_msg=rate)


def test_two_equal_peaks_give_a_saccade_to_one_and_not_between_them():
    fields = COARSE.fields("fef_movement")
    cells = np.flatnonzero(np.hypot(np.abs(fields[:, 0]) - 12, fields[:, 1]) < 2)
    block = Block(0.3, changes=[Change("fef_movement.drive", [0], [2], cells)], until="saccade_on")
    assert np.abs(aim(Simulator(COARSE).run(block))) == pytest.approx([12, 0], abs=0.01)


def test_it_runs_in_a_users_own_brian2_code():
    import brian2

    small = AttentionLoop(AttentionParameters(extent=6, spacing=1), 0)
    expected = Simulator(small, compile=False).run(
        Block(0.2, inputs={"features": steady(small.light(2, -1))})
    )
    target, brian2.prefs.codegen.target = brian2.prefs.codegen.target, "numpy"
    try:
        network = vm.to_brian2(
            "attention", set={"circuit.attention.extent": 6, "circuit.attention.spacing": 1}
        )
        network["hva_input"].E = small.light(2, -1)
        network.run(0.2 * brian2.second, namespace={})
    finally:
        brian2.prefs.codegen.target = target
    assert network["saccade"].on[0] == 1
    assert [network["saccade"].version[0], network["saccade"].elevation[0]] == pytest.approx(
        aim(expected), abs=1e-3
    )


def test_maps_of_impossible_sizes_are_refused():
    with pytest.raises(vm.InputError, match="480 places a side"):
        vm.to_brian2("attention", set={"circuit.attention.spacing": 0.1})


def test_a_match_is_the_normalised_correlation(monkeypatch):
    monkeypatch.setattr("visuomotor.circuits.attention.features._CELLS_AT_A_TIME", 50)
    rng = np.random.default_rng(0)
    maps, kernels = (
        rng.standard_normal((CHANNELS, 9, 7), np.float32),
        rng.standard_normal((2, CHANNELS, 5, 5), np.float32),
    )
    patches = np.lib.stride_tricks.sliding_window_view(np.pad(maps, ((0, 0), (2, 2), (2, 2))), (5, 5), (1, 2))
    expected = np.einsum("fcij,cyxij->fyx", kernels, patches) / np.sqrt((patches**2).sum(axis=(0, 3, 4)) + 9)
    np.testing.assert_allclose(Features(kernels, 3, np.ones(2), RIVALS).match(maps), expected, atol=1e-4)


def test_the_trace_rule_binds_views_that_follow_each_other():
    """Four unrelated patterns, in pairs that share sequences. Only their order tells which are one."""
    patterns = np.eye(4, CHANNELS, dtype=np.float32)[..., None, None]
    sequences = patterns[np.tile([[0, 1], [2, 3]], (4, 5))]
    _, match = learn(sequences, 4, Learning(passes=10, rate=0.02), np.random.default_rng(0))
    answers = match[:, :2, :2].reshape(4, 2, 2)
    assert (answers.min(axis=2).max(axis=1) > 0.3).all() and (answers.max(axis=2).min(axis=1) < 0.01).all()
