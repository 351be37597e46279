import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import visuomotor as vm
from benchmarks.active_vision_plain import PlainVergence
from visuomotor.circuits.block import Block, Input, Probe
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.vergence.fovea import (
    CENTRE,
    FOVEAL_V1,
    SHAPE,
    SIDE,
    evened_contrast,
    pooled_energies,
    with_eyes_swapped,
)
from visuomotor.circuits.vergence.model import CONTROLLERS, VergenceControl
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.vergence.measures import frames, tracking
from visuomotor.protocols.vergence.protocol import Vergence
from visuomotor.protocols.world.depth_scenes import HEAD, DepthScene, Room
from visuomotor.protocols.world.verging import taught_controllers, verge

pytestmark = pytest.mark.xdist_group("vergence")


def run(**changes):
    changes = {"motions": ["step"]} | changes
    changes = {f"protocol.{name.replace('__', '.')}": value for name, value in changes.items()}
    return vm.run("vergence", set=Vergence.quick | changes, seed=3, jobs=1)


def test_the_foveal_pool_is_a_gaussian_mean_of_v1s_maps():
    pairs = np.random.default_rng(0).random((3, 2, SIDE, SIDE), np.float32)
    maps = FOVEAL_V1.energy(*pairs[1], inner=True)[0].reshape(56, 33, 33)[:, ::4, ::4]
    gaussian = np.exp(-0.5 * (np.hypot(*(4 * np.indices((9, 9)) - 16)) / 5) ** 2)
    expected = (maps * gaussian).sum(axis=(1, 2)) / gaussian.sum()
    np.testing.assert_allclose(pooled_energies(pairs)[1, CENTRE], expected, rtol=1e-4)
    np.testing.assert_allclose(
        with_eyes_swapped(pooled_energies(pairs)), pooled_energies(pairs[:, ::-1]), rtol=1e-3
    )


def test_the_retina_is_a_difference_of_gaussians_that_evens_out_contrast():
    image = np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32)
    image *= np.where(np.arange(SIDE) < SIDE // 2, 0.1, 0.5).astype(np.float32)
    answers = ndimage.gaussian_filter(image, 1.5) - ndimage.gaussian_filter(image, 4)
    expected = answers / np.sqrt(3e-5 + ndimage.gaussian_filter(answers**2, 3))
    evened = evened_contrast(0.5 + image)
    np.testing.assert_allclose(evened[24:-24, 24:-24], expected[24:-24, 24:-24], atol=0.005)
    assert evened[:, :30].std() == pytest.approx(evened[:, -30:].std(), rel=0.15)


def test_the_closed_loop_follows_a_plain_version_of_its_controllers():
    rig = Rig(Settings.of(Vergence).updated(Vergence.quick, 3), 1)
    controllers, weights = taught_controllers(rig)
    scene = DepthScene(Room(sensor_noise=0), True, 90, np.random.default_rng(5))
    start = scene.direction._replace(vergence=scene.vergence_for(50) - 1)
    ours, plain = [], []
    with (
        controllers.start(Block(1, state=weights)) as control,
        rig.simulator(rig.circuit("eyes")).start(Block(1)) as eyes,
    ):
        for controller in CONTROLLERS:
            eyes["reset"], task = start, (controller, lambda _, gaze: scene.energies(50, gaze), 4)
            ours.append(verge(control, eyes, *task).vergence)
            plain.append(PlainVergence(controllers.circuit, weights).verge(start, *task).vergence)
    np.testing.assert_allclose(ours, plain, atol=1e-3)
    assert np.ptp(ours, axis=1).min() > 0.3


class Wired(vm.System):
    name = "wired"
    circuits = ("vergence-control", "eyes")

    def connections(self):
        return [
            vm.Connection("velocity", "vergence_velocity"),
            vm.Connection("eyes.gaze", "vergence-control.gaze"),
        ]


def test_in_a_system_the_controllers_command_reaches_the_eyes_a_frame_later():
    with Simulator(Wired(Wired.Parameters(), 0), compile=False).start(Block(0.05)) as run:
        run["energy"], run["controller"] = np.random.default_rng(0).uniform(0.5, 1.5, SHAPE), 2
        run.advance(0.025)
        step = run["velocity"][0] * 0.025
        run.advance(0.025)
        assert abs(step) > 0.01 and run["eyes.gaze"][2] == pytest.approx(3 + step, abs=1e-4)


def test_a_scenes_distance_and_vergence_agree_with_the_head():
    scene = DepthScene(Room(gaze=40), True, 90, np.random.default_rng(1))
    vergence = HEAD.gaze_at(55 * scene.line).vergence
    assert (scene.vergence_for(55), scene.distance_for(vergence)) == pytest.approx((vergence, 55))


def test_a_lesson_goes_down_the_gradient_of_the_convolutional_networks_error():
    circuit = VergenceControl(
        VergenceControl.Parameters(semisaturation=1e-12, weight_decay=0, learning_rate=0.01), 0
    )
    energy, start = np.random.default_rng(2).uniform(0.5, 1.5, SHAPE), circuit.initial_state()
    inputs = {"energy": energy.ravel(), "error": [0.8], "plasticity": [1]}
    block = Block(
        0.025,
        inputs={port: Input([0], [row]) for port, row in inputs.items()},
        probes={"out": Probe("command.network", [0])},
    )
    output = Simulator(circuit, compile=False).run(block)

    hidden = circuit.hidden[start["from_v1.j"]]
    weights, v = start["from_v1.w"][hidden].reshape(energy.size, -1), start["readout.v"][circuit.hidden]
    channels = energy.reshape(-1, 8, 7)
    divisors = 0.8 * channels.mean(axis=2, keepdims=True) + 0.2 * channels.mean(axis=(1, 2), keepdims=True)
    x = (channels / divisors - 1).ravel()

    def network(weights):
        return np.tanh(x @ weights) @ v

    def loss(weights):
        return (1.5 * np.tanh(0.8 / 1.5) - network(weights)) ** 2 / 2

    assert output.probes["out"].item() == pytest.approx(network(weights), abs=1e-5)
    change = output.state["from_v1.w"][hidden].reshape(weights.shape) - weights
    nudge = 1e-5 * np.random.default_rng(3).normal(size=weights.shape)
    slope = (loss(weights + nudge) - loss(weights - nudge)) / 2
    assert (change * nudge).sum() == pytest.approx(-0.01 * slope, rel=1e-3)


def test_every_controller_converges_on_a_texture_that_it_never_saw():
    trials = run(controllers=["dual-mode", "linear", "convolutional"], room__patterns=["dots"]).trials
    assert (trials["outcome"] == "converged").all()
    assert (np.sign(trials["first_command"]) == np.sign(trials["step"])).all()


def test_a_blank_target_leaves_the_eyes_where_they_were(tmp_path):
    Image.new("L", (64, 48), 140).save(tmp_path / "blank.png")
    trials = run(image=tmp_path / "blank.png").trials
    assert trials["outcome"].tolist() == ["no texture"] * 2
    assert trials["final_error"].tolist() == pytest.approx([2, 2], abs=1e-4)


def test_silencing_v1_stops_convergence_in_the_perturbed_trial_alone():
    silenced = {"populations": ["v1_fine", "v1_middle", "v1_coarse"], "gain": 0, "trials": [1]}
    recording = run(**{f"perturbation__{name}": value for name, value in silenced.items()})
    assert recording.trials["outcome"].tolist() == ["converged", "not converged"]
    assert 0 < recording.spike_times.max() < recording.trials["start_time"][1]


def test_the_eyes_stop_at_the_limits_of_vergence():
    changes = {
        "circuit.vergence-control.vergence_limits": (0.5, 7),
        "protocol.steps": [2],
        "protocol.motions": "step",
    }
    vergence = vm.run("vergence", set=Vergence.quick | changes, seed=3, jobs=1).signals["vergence"].values
    assert vergence[:, 1].min() > 7.5 and vergence[:, 0].max() == pytest.approx(7, abs=1e-4)


class Stiff(vm.circuits.Eyes):
    def blueprint(self):
        return super().blueprint().edited("gaze", {"+ velocity": "+ 0 * velocity"})


def test_it_is_the_eyes_circuit_that_moves():
    changes = Vergence.quick | {"protocol.motions": "step"}
    trials = vm.run("vergence", set=changes, seed=3, jobs=1, circuits=[Stiff]).trials
    assert trials["final_error"].tolist() == pytest.approx([2, 2], abs=1e-4)


def test_a_cells_field_is_where_texture_drives_it():
    pairs = np.zeros((3, 2, SIDE, SIDE), np.float32)
    # Above and to the right of the fovea.
    pairs[..., 22:32, 43:53] = np.random.default_rng(0).standard_normal((10, 10))
    fields = VergenceControl(VergenceControl.Parameters(), 0).fields("v1_coarse")
    pools = pooled_energies(pairs)[2].sum(axis=1)
    np.testing.assert_allclose(fields[pools.argmax() * SHAPE[2]], np.degrees(4 * 6 / HEAD.focal), rtol=0.01)


def test_the_spread_is_that_of_table_1():
    recording = run(motions=["sinusoid"], repeats=3)
    eyes, target = recording.signals["distance"].values.T.reshape(2, 3, -1)
    expected = 100 * np.mean((eyes - target).std(axis=0, ddof=1) / target[0])
    assert tracking(recording)["spread"].item() == pytest.approx(expected)
    assert frames(recording)["target"].agg(["min", "max"]).tolist() == [40, 90]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"distances": [5, 90]}, "more than 14 cm"),
        ({"steps": [9]}, "step of 9° the eyes would start at a vergence of -1.0°"),
        ({"steps": []}, "needs at least one"),
        ({"room__patterns": []}, "at least one"),
        ({"controllers": []}, "one or more"),
    ],
)
def test_impossible_geometry_is_refused(changes, message):
    with pytest.raises(vm.InputError, match=message):
        run(**changes)
