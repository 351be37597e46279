"""The plain model against NumPy's full fields, and the shortcuts against the plain model, edited or not."""

from dataclasses import replace

import brian2
import numpy as np
import pytest

import visuomotor as vm
from benchmarks.grasp_plain import full_fields
from visuomotor.circuits.block import Block, Change, Input, Probe
from visuomotor.circuits.blueprint import Neurons
from visuomotor.circuits.engine.simulator import Simulator
from visuomotor.circuits.saam.anatomy import FINGERS
from visuomotor.circuits.saam.circuit import SAAM
from visuomotor.circuits.saam.features import edge_inputs
from visuomotor.circuits.saam.grasping import grasp

pytestmark = pytest.mark.xdist_group("saam-plain")
ROWS, COLUMNS, SPACING = 18, 26, 8
DOWN, RIGHT = np.mgrid[:ROWS, :COLUMNS]
OBJECT = (abs(RIGHT - 12) < 10) & (DOWN < 14) & (2 + abs(RIGHT - 10) / 3 < DOWN)
EDGES = dict(zip(FINGERS, (each.ravel() for each in edge_inputs(OBJECT, 0.61)), strict=True))
INPUTS = {f"{finger}_edges": Input([0], [edges]) for finger, edges in EDGES.items()}
# All fields have ignited by then, and not all have settled.
SHORT = 0.036


def small(kind=SAAM, **field):
    return kind(SAAM.Parameters(news=0, small_field={"rows": ROWS, "columns": COLUMNS, **field}), 0)


def on_image(kind=SAAM, compile=True, **changes):
    """The same hand as `small`."""
    parameters = SAAM.Parameters(**changes).model_copy(update={"hand_size": 1 / SPACING})
    return Simulator(kind(parameters, 0), compile=compile)


def variant(change):
    return type("Variant", (SAAM,), {"blueprint": lambda self: change(SAAM.blueprint(self))})


def potentials(state, prefix=""):
    return np.array([state[f"{prefix}{finger}.x"] for finger in FINGERS]).reshape(-1, ROWS, COLUMNS)


def reference(**options):
    return full_fields(OBJECT, on_image(t_max=SHORT - 1e-9).circuit.parameters, **options)


def test_in_brian2_it_follows_an_intention_as_full_fields_do(monkeypatch):
    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")
    field = {"rows": ROWS, "columns": COLUMNS, "templates": "shapes", "intention": "small"}
    network = vm.to_brian2("saam", set={"circuit.saam.small_field": field})
    for finger, edges in EDGES.items():
        network[finger].I = edges
    network.run(SHORT * brian2.second)
    full = reference(templates="shapes", intention="small")
    x = potentials({f"{finger}.x": network[finger].x[:] for finger in FINGERS})
    np.testing.assert_allclose(x, full.x, atol=1e-3)
    np.testing.assert_allclose(network["templates"].z[:], full.templates, atol=1e-4)
    assert (x.max(axis=(1, 2)) > 0.95).all()


def test_in_a_system_another_circuit_shows_it_the_edges():
    class Screen(vm.Circuit):
        name = "screen"

        def blueprint(self):
            return vm.Blueprint(tuple(Neurons(finger, ROWS * COLUMNS, "level : 1") for finger in FINGERS))

        def initial_state(self):
            return {f"{finger}.level": edges for finger, edges in EDGES.items()}

        def outputs(self):
            return {finger: vm.Port(f"{finger}.level", "Edges") for finger in FINGERS}

    class Hand(vm.System):
        name, circuits = "hand", (Screen, SAAM)

        def connections(self):
            return [vm.Connection(f"screen.{finger}", f"{finger}_edges") for finger in FINGERS]

    system = Hand(Hand.Parameters(), 0, [Screen(Screen.Parameters(), 0), small()])
    simulator = Simulator(system, compile=False)
    assert simulator.blueprint["saam.thumb_to_index"].on_pre
    output, full = simulator.run(Block(SHORT)), reference()
    np.testing.assert_allclose(potentials(output.state, "saam."), full.x, atol=1e-3)
    assert sum(output.outputs[f"{each}_energy"][0] for each in FINGERS) == pytest.approx(
        full.energy, rel=0.01
    )


def test_the_shortcuts_carry_an_edit_and_a_perturbation_of_one_field():
    def adapting(blueprint):
        added = "dfatigue/dt = (y - fatigue) / (20 * ms) : 1"
        blueprint = blueprint.edited("index", {"+ drive": "+ drive - 30 * fatigue"}, add=added)
        return blueprint.edited("thumb", {"-m * (x - s)": "-m * (x - s - 0.1)"})

    weakened = [Change("ring.gain", [0.025], 0.5, np.arange(ROWS * COLUMNS // 3))]
    block = Block(SHORT, changes=weakened, probes={each: Probe(f"{each}.y", [0.035]) for each in FINGERS})
    plain = Simulator(small(variant(adapting)), compile=False).run(replace(block, inputs=INPUTS)).probes
    fast = grasp(OBJECT, on_image(variant(adapting), False, t_max=SHORT, dt=2e-4), block=block).output.probes
    shipped = grasp(OBJECT, on_image(t_max=SHORT), block=replace(block, changes=())).output.probes
    for finger in FINGERS:
        np.testing.assert_allclose(fast[finger], plain[finger], atol=0.02)
    assert all(np.abs(shipped[each] - plain[each]).max() > 0.1 for each in ("index", "ring"))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            lambda b: b.edited("thumb_to_ring", {"T * y_pre": "T * y_pre**2"}),
            "'from_thumb_post' in 'thumb_to_ring'",
        ),
        (lambda b: b.edited("ring", {"from_thumb +": "2 * from_thumb +"}), "'anatomy' in 'ring'"),
        (
            lambda b: b.edited("ring", {"/ tau": "/ tau + xi / sqrt(tau)"}),
            "'xi' in the equation of 'x' in 'ring'",
        ),
        (lambda b: b.with_parts(Neurons("wrist", 1, "v : 1")), "with the part 'wrist'"),
        (lambda b: b.with_parts(replace(b["ring"], method="rk2")), "'ring' outside its equations"),
        (lambda b: b.edited("ring", {"2 * a_exc": "4 * a_exc"}), "equation of 'x'"),
        (lambda b: b.edited("ring", {"y = gain /": "y = 0.001 + gain /"}), "equation of 'y'"),
    ],
)
def test_an_edit_that_they_cannot_carry_is_refused_by_name(change, named):
    with pytest.raises(vm.InputError, match=named):
        grasp(OBJECT, on_image(variant(change), False, t_max=0.01, dt=0.002))


def test_what_belongs_to_the_other_kind_of_field_is_refused():
    with pytest.raises(vm.InputError, match="small_field is for"):
        grasp(OBJECT, Simulator(small()))
    with pytest.raises(vm.InputError, match="runs through `grasp`"):
        Simulator(on_image().circuit.on_images((9, 9))).run(Block(1))
    with pytest.raises(vm.InputError, match="a probe of 'thumb.x'"):
        grasp(OBJECT, on_image(), block=Block(1, probes={"x": Probe("thumb.x", [0])}))
