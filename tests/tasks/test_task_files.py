"""Task files in each command, and what is said about their mistakes."""

import json
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import visuomotor as vm
from visuomotor.core.files import read_toml
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.tasks.protocol import task_protocol

EXAMPLES = Path(__file__).parents[2] / "examples/tasks"
REACH = read_toml(EXAMPLES / "memory-reach.toml")
FEW = {"protocol.repeats": 2, "protocol.conditions.version": [-15, 15], "electrode.units": 8}


def changed(changes):
    """The memory reach with other values, by dotted key. None removes a key."""
    task = deepcopy(REACH)
    for name, value in changes.items():
        *parents, last = (int(each) - 1 if each.isdigit() else each for each in name.split("."))
        level = task
        for parent in parents:
            level = level[parent] if isinstance(parent, int) else level.setdefault(parent, {})
        level[last] = value
    return task


def saved(path, task):
    path.write_text(tomli_w.dumps(task), encoding="utf-8")
    return path


@pytest.mark.parametrize("path", [each for each in sorted(EXAMPLES.glob("*.toml")) if "fit" not in each.name])
def test_each_example_is_described_with_pictures(path, tmp_path):
    description = vm.describe(path)
    assert repr(description).startswith("Places") and "task --> " in repr(description)
    description.report(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("<img") == 2


def test_a_result_repeats_without_its_task_or_table_and_text_stays_text(tmp_path):
    (tmp_path / "rows.csv").write_text("My conditions\n\nVersion;Elevation;name\n-7,5;0;<b>$a$\n15;10;=1+1\n")
    task = {key: value for key, value in REACH.items() if key != "conditions"}
    path = saved(tmp_path / "mine.toml", task | {"table": "rows.csv", "about": "<script>x</script>"})
    first = vm.run(
        path, set={"protocol.repeats": 2, "protocol.steps.cue_on.lasts": "100 ms"}, out=tmp_path / "out"
    )
    assert set(first.trials["version"]) == {-7.5, 15}
    np.testing.assert_allclose(first.trials["cue_off_time"] - first.trials["cue_on_time"], 0.1)
    page = (tmp_path / "out/report.html").read_text()
    assert "<script>x" not in page and page.index("The task") < page.index("The circuits") < page.index(
        "Tuning"
    )
    path.unlink(), (tmp_path / "rows.csv").unlink()
    np.testing.assert_array_equal(vm.run(tmp_path / "out/run.toml").spike_times, first.spike_times)


def test_a_copy_of_a_shipped_task_gives_the_same_spikes(tmp_path):
    vm.task("fixation-in-depth", out=(copy := tmp_path / "copy.toml"))
    one, other = (
        vm.run(each, set={"protocol.repeats": 1}).spike_times for each in ("fixation-in-depth", copy)
    )
    np.testing.assert_array_equal(one, other)
    with pytest.raises(vm.InputError, match="exists"):
        vm.task("reach-in-depth", out=copy)


def test_places_times_and_conditions_need_no_other_binary():
    def structures(task):
        return Rig(Settings.of(task_protocol(task | {"circuits": ["v6a", "attention"]}))).structures()

    other = changed({"conditions.version": [-5, 20], "steps.2.lasts": 2, "places.centre.elevation": 3})
    assert structures(REACH) == structures(other)


def test_other_circuits_take_the_place_of_all_its_own(tmp_path):
    cells = {
        "electrode.populations": ["v6a", "fef_visual"],
        "electrode.counts": [2, 2],
        "protocol.repeats": 1,
    }
    description = vm.describe(REACH, circuits=["v6a", "attention"], set=cells)
    assert "task --> attention: lights" in description.outline["Wiring"]
    assert "attention --> v6a: priority → attention" in vm.describe("covert-attention").outline["Wiring"]


def test_a_users_brian2_network_performs_a_task_by_its_senses():
    import brian2

    cells = brian2.NeuronGroup(2, "light : 1\nrate = 100 * light * Hz : Hz", name="cells", dt=brian2.ms)
    fields = {"seen": [(-15, 10), (15, 10)]}
    ends = {"ports": {"seen": "cells.light"}, "populations": {"all": "cells.rate"}}
    mine = vm.from_brian2(brian2.Network(cells), "mine", **ends, fields=fields, senses={"seen": "cue"})
    recording = vm.run(REACH, circuits=[mine], set=FEW | {"electrode.units": 2}, backend="numpy", jobs=1)
    for row, cell in enumerate(recording.units["cell"]):
        trials = recording.trials.iloc[
            np.searchsorted(recording.trials["start_time"], recording.spikes(row)) - 1
        ]
        assert len(trials) > 40 and set(zip(trials["version"], trials["elevation"], strict=True)) == {
            fields["seen"][cell]
        }


def test_sweeps_and_validations_take_a_file_and_notice_its_edits(tmp_path):
    claim = {"claim": "Late.", "measure": "reach_latency", "accept": [0.25, 0.35], "role": "built-in"}
    path = saved(tmp_path / "task.toml", REACH | {"findings": {"late": claim}})
    spec = {"protocol": "task.toml", "set": FEW, "grid": {"protocol.steps.go.reaction": [0.1, 0.3]}}
    table = vm.sweep(saved(tmp_path / "sweep.toml", spec), out=tmp_path / "sweep", jobs=1)
    assert table["reach_latency"].tolist() == pytest.approx([0.1, 0.3])
    assert table["findings_passed"].tolist() == [0, 1] and "tuned_DELAY_version" in table
    assert vm.validate(path, set=FEW, seeds=1, jobs=1)["passed"].tolist() == [True]

    saved(path, changed({"steps.4.look": "target", "findings": {"late": claim}}))
    assert "saccade_error" in vm.sweep(tmp_path / "sweep.toml", out=tmp_path / "sweep", jobs=1)
    assert json.loads((tmp_path / "sweep/summary.json").read_text())["complete"]


def test_the_command_line_drafts_refuses_the_draft_and_runs_it_once_it_is_filled_in(tmp_path):
    def command(*words):
        return subprocess.run(
            [sys.executable, "-m", "visuomotor", *words], cwd=tmp_path, text=True, capture_output=True
        )

    recording = vm.run(REACH, set=FEW | {"protocol.repeats": 10})
    vm.save(recording, tmp_path / "monkey.nwb")
    assert command("task", "monkey.nwb", "--out", "draft.toml").returncode == 0
    refused = command("run", "draft.toml")
    assert (
        refused.returncode == 2 and 'fill in each "?": places.target.distance, steps.1.show' in refused.stderr
    )
    text = (tmp_path / "draft.toml").read_text().replace('distance = "?"', "distance = 18")
    (tmp_path / "draft.toml").write_text(text.replace('show = "?"', 'show = "target"'))
    drafted = vm.run(tmp_path / "draft.toml", set={"electrode.units": 1})
    assert (drafted.epochs, drafted.conditions) == (recording.epochs, recording.conditions)
    for event in recording.events:
        one, other = (
            (each.trials[f"{event}_time"] - each.trials["start_time"]).mean() for each in (drafted, recording)
        )
        assert one == pytest.approx(other, abs=0.1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps.2.shwo": "target"}, r"step 2 \(cue_on\): unknown key 'shwo'. Did you mean 'show'"),
        ({"stpes": []}, "unknown key 'stpes'. Did you mean 'steps'"),
        ({"steps.4.reach": "traget"}, r"step 4 \(go\): Unknown place 'traget'. Did you mean 'target'"),
        ({"steps.3.lasts": "delay"}, r"step 3 \(cue_off\): Unknown column or parameter 'delay'"),
        ({"steps.3.lasts": "1 + 1"}, "step 3 .*Unknown column or parameter '1 \\+ 1'"),
        ({"steps.3.lasts": "__import__('os')"}, "step 3 .*Unknown column"),
        ({"steps.3.lasts": "3 cm"}, "step 3 .*wrong unit 'cm'"),
        ({"steps.3.lasts": -1}, "steps.cue_off.lasts: outside its range"),
        ({"steps.3.lasts": "version"}, r"step 3 .*`lasts` is -15.* \(from the column 'version'\)"),
        ({"steps.3.lasts": None}, "step 3 .*say how long it lasts"),
        ({"steps.3.after": "move_off"}, "step 3 .*Unknown event"),
        ({"steps.3.after": "fixation_on", "steps.3.lasts": 0.2}, "step 3 .*0.6 s before it starts"),
        ({"steps.4.lasts": 0.5}, r"step 4 \(go\): It leaves 0.5 s for its reach, which can take 0.75 s"),
        (
            {"places.target.vergence": 3},
            r"step 4 \(go\): 'target' lies .* cm from the shoulder when version = -15",
        ),
        ({"places.target.version": "verison"}, "the place 'target': .*Did you mean 'version'"),
        ({"places.target.x": 1}, "places.target: .*do not make a place"),
        ({"places.far": {"origin": "far"}}, "must stand above it"),
        ({"start.hand": "knob"}, r"\[start\]: Unknown place 'knob'"),
        ({"steps.1.hide": "target"}, "step 1 .*hides 'target', which is not shown"),
        ({"steps.4.attend": "target"}, "step 4 .*'target' is not"),
        ({"steps.2.event": "go"}, "step 4 .*'go' comes twice|epoch"),
        ({"steps.1.cancel": True}, "step 1 .*No step before it"),
        ({"steps.2.only": {"version": 14}}, "step 2 .*Unknown value of 'version'"),
        ({"steps.2.seek": "red"}, "step 2 .*Unknown feature or object to seek 'red'"),
        ({"steps.4.press": "middle"}, "step 4 .*Unknown button 'middle'"),
        ({"epochs.DELAY.stop": "goo"}, "epoch DELAY: .*Did you mean 'go'"),
        ({"circuits": ["v6"]}, "Unknown circuit 'v6'. Did you mean 'v6a'"),
        ({"circuits": []}, "names no circuit"),
        ({"circuits": ["working-memory"]}, r"step 1 \(fixation_on\): working-memory can sense nothing"),
        ({"circuits": ["saam"]}, "saam can sense nothing"),
        ({"circuits": ["working-memory"], "places.target.symbol": "Q"}, "step 2 .*Unknown symbol 'Q'"),
        ({"behaviour": "circuit"}, r"step 4 \(go\): It moves the hand, but v6a commands nothing"),
        ({"behaviour": "circuit", "circuits": ["attention"]}, "attention commands only the eyes"),
        (
            {"circuits": ["attention"], "conditions.version": [80], "steps.4.reach": None, "epochs": {}},
            "beyond the largest maps",
        ),
        ({"conditions.version": [1, 1]}, "different values"),
        ({"conditions.outcome": [1]}, "cannot be named 'outcome'"),
        ({"conditions.a": list(range(100)), "conditions.b": list(range(100))}, "limit is 10,000"),
        ({"parameters.seed": 1}, "'seed' cannot name"),
        ({"steps": {"lasts": 1}}, "two brackets"),
        ({"set": {"circuit.v6a.tua": 1}}, "Unknown parameter"),
    ],
)
def test_a_mistake_gets_one_message_before_anything_runs(changes, message):
    with pytest.raises(vm.InputError, match=message) as refusal:
        vm.describe(changed(changes))
    assert len(str(refusal.value)) < 400
