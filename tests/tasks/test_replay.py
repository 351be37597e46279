"""`run --like`, on synthetic recordings laid out as a lab's would be."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import visuomotor as vm
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.recordings import reach_task
from visuomotor.recordings.saving import save
from visuomotor.storage.inputs import file_to_replay

EXAMPLES = Path(__file__).parents[2] / "examples"
EVENTS = {"target_on": 0.7, "saccade_off": 1.1, "go": 2.0, "move_on": 2.2, "move_off": 2.7, "stop": 3.0}


def synthetic(path, trials_of_unit, change=lambda trials: trials):
    rng = np.random.default_rng(0)
    count = max(rows.stop for rows in trials_of_unit)
    starts, delays = 10.0 * np.arange(count), rng.integers(0, 1000, count) / 1000
    trials = pd.DataFrame({"start_time": starts, "vergence": np.resize([17.1, 6.9], count), "version": 10.0})
    for event, time in EVENTS.items():
        trials[f"{event}_time"] = starts + time + delays * (time >= 2)
    observed = [trials[["start_time", "stop_time"]].to_numpy()[rows] for rows in trials_of_unit]
    recording = vm.Recording.from_trains(
        [each[:, 0] + 0.5 for each in observed], observed, trials=change(trials)
    )
    save(recording, path)
    return recording


def since_start(recording, event):
    return (recording.trials[f"{event}_time"] - recording.trials["start_time"]).to_numpy()


def test_units_recorded_together_replay_every_trial_exactly(tmp_path):
    monkey = synthetic(tmp_path / "m.nwb", [range(6)] * 3)
    model = vm.run("reach-in-depth", like=tmp_path / "m.nwb", jobs=1, out=tmp_path / "out")
    assert [rows.tolist() for rows in model.unit_trials] == [list(range(6))] * 3
    assert model.trials["vergence"].tolist() == monkey.trials["vergence"].tolist()
    for event in EVENTS.keys() - {"stop"}:
        np.testing.assert_allclose(since_start(model, event), since_start(monkey, event), atol=1e-6)
    assert set(model.trials["filled"]) == {"saccade_on target_off return_on return_off"}
    np.testing.assert_allclose(since_start(model, "saccade_on"), 1.05)
    assert "saccade_on in 6 trials" in (tmp_path / "out/report.html").read_text()
    np.testing.assert_array_equal(vm.run(tmp_path / "out/run.toml", jobs=1).spike_times, model.spike_times)


def test_units_with_their_own_trials_draw_the_nearest_from_a_pool(tmp_path):
    edges = np.cumsum([0, *[4, 5, 6] * 8])
    monkey = synthetic(tmp_path / "m.nwb", [range(*ends) for ends in zip(edges, edges[1:], strict=False)])
    model = vm.run("reach-in-depth", like=tmp_path / "m.nwb", set={"protocol.like_pool": 10}, jobs=1)
    np.testing.assert_equal(model.unit_trials, monkey.unit_trials)
    assert model.trials["vergence"].tolist() == monkey.trials["vergence"].tolist()
    assert model.provenance["replay"]["simulated_trials"] == 20
    assert not model.trials.duplicated(["recorded_unit", "pool_trial"]).any()
    # Pool trials picked blindly would be a third of a second off.
    assert np.abs(since_start(model, "go") - since_start(monkey, "go")).mean() < 0.1


def test_an_aborted_trial_is_completed_and_flagged(tmp_path):
    def abort(trials):
        trials.loc[1, ["move_on_time", "move_off_time"]] = np.nan
        return trials

    synthetic(tmp_path / "m.nwb", [range(4)], abort)
    model = vm.run("reach-in-depth", like=tmp_path / "m.nwb", jobs=1)
    assert model.trials["filled"].str.contains("move_on").tolist() == [False, True, False, False]
    assert model.windows("MOV").valid.all()


def test_conditions_that_the_recording_lacks_are_drawn_and_named(tmp_path, caplog):
    synthetic(tmp_path / "m.nwb", [range(12)], lambda trials: trials.drop(columns="vergence"))
    model = vm.run("reach-in-depth", like=tmp_path / "m.nwb", jobs=1)
    assert set(model.trials["vergence"]) == {18, 13, 8} and set(model.trials["version"]) == {10}
    assert model.provenance["replay"]["drawn_conditions"] == ["vergence"] and "no trial column" in caplog.text


def test_a_missing_saccade_keeps_its_own_latency_whatever_the_delay(tmp_path):
    monkey = synthetic(
        tmp_path / "m.nwb", [range(30)], lambda trials: trials.drop(columns="saccade_off_time")
    )
    model = vm.run("reach-in-depth", like=monkey, jobs=1, out=tmp_path / "out")
    latency = since_start(model, "saccade_on") - since_start(model, "target_on")
    assert 0.18 <= latency.min() < latency.max() <= 0.26 + 1e-9
    assert abs(np.corrcoef(latency, since_start(model, "go"))[0, 1]) < 0.5
    np.testing.assert_allclose(since_start(model, "go"), since_start(monkey, "go"), atol=1e-6)
    # The Recording was in memory, so the result keeps what it needs to repeat.
    assert '"protocol.like" = "like.nwb"' in (tmp_path / "out/run.toml").read_text()
    np.testing.assert_array_equal(vm.run(tmp_path / "out/run.toml", jobs=1).spike_times, model.spike_times)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    kept=st.sets(st.sampled_from(reach_task.EVENTS[1:-1])), late=st.floats(0, 1.4), seed=st.integers(0, 99)
)
def test_whatever_events_a_recording_has_keep_their_distances(kept, late, seed):
    kind = find_protocol("reach-in-depth")
    protocol = kind(kind.Parameters(vergences=10, versions=0))
    drawn = protocol.trials(3, np.random.default_rng(seed)).to_dict("records")
    whole = pd.DataFrame([protocol.event_columns(protocol.timeline(trial)) for trial in drawn])
    trials = whole[["stop_time", *(f"{event}_time" for event in sorted(kept))]].assign(start_time=late)
    trials = (trials + 10 * np.arange(3)[:, None]).assign(vergence=10, version=0)
    protocol = kind(kind.Parameters(like=file_to_replay(vm.Recording(trials))))
    pool, *_ = protocol.replay.plan(np.random.default_rng(1))
    replayed = pd.DataFrame(
        [protocol.event_columns(protocol.timeline(each)) for each in pool.to_dict("records")]
    )
    columns = [f"{event}_time" for event in kept]
    shifts = (replayed[columns] - whole[columns]).to_numpy()
    np.testing.assert_allclose(shifts - shifts[:, :1], 0, atol=1e-6)
    assert (np.diff(replayed[[f"{event}_time" for event in reach_task.EVENTS]]) >= -1e-9).all()
    assert {*" ".join(pool["filled"]).split()} == set(reach_task.EVENTS[1:-1]) - kept


def test_stop_signals_win_and_lose_as_they_did():
    few = {"protocol.repeats": 3, "electrode.units": 1}
    monkey = vm.run(EXAMPLES / "tasks/stop-signal.toml", set=few, seed=1, jobs=1)
    model = vm.run(EXAMPLES / "tasks/stop-signal.toml", like=monkey, seed=2, jobs=1)
    assert set(monkey.trials["outcome"]) == {"correct", "not cancelled"}
    pd.testing.assert_frame_equal(model.trials[monkey.trials.columns], monkey.trials, check_dtype=False)


def test_a_condition_that_the_tasks_table_lacks_is_refused(tmp_path):
    synthetic(tmp_path / "m.nwb", [range(4)], lambda trials: trials.assign(condition="reach8"))
    with pytest.raises(vm.InputError, match="lacks. Unknown value of 'condition' 'reach8'"):
        vm.run(EXAMPLES / "tasks/centre-out.toml", like=tmp_path / "m.nwb")


def test_the_riehle_recording_is_replayed_trial_by_trial(real_data):
    files = {"like": real_data / "riehle/winny131_23.gdf", "map": EXAMPLES / "maps/riehle.toml"}
    monkey = vm.load(files["like"], map=files["map"])
    text = vm.task(monkey).replace('show = "?"', 'show = "target"')
    task = tomllib.loads(
        text.replace('version = "?"', "version = 10").replace('distance = "?"', "distance = 20")
    )
    task["steps"][1]["look"] = "target"
    model = vm.run(task, **files)
    assert len(model.units) == 2 and model.trials["delay_ms"].value_counts(
        sort=False
    ).sort_index().tolist() == [30, 34, 28, 36]
    for event in monkey.events:
        np.testing.assert_allclose(since_start(model, event), since_start(monkey, event), atol=1e-6)
    assert (since_start(model, "move_on") - since_start(model, "go")).mean() == pytest.approx(
        0.33175, abs=1e-5
    )
    latencies = model.trials.groupby("delay_ms")["saccade_latency"].agg(["min", "mean"])
    assert latencies["min"].min() >= 0.18 and np.ptp(latencies["mean"]) < 0.02


def test_a_changed_file_does_not_pass_for_the_stored_run(tmp_path):
    synthetic(tmp_path / "m.nwb", [range(2)])
    (tmp_path / "run.toml").write_text(
        'protocol = "reach-in-depth"\nset.protocol.like = "m.nwb"\nsha256."protocol.like" = "0"'
    )
    with pytest.raises(vm.InputError, match="has changed"):
        vm.run(tmp_path / "run.toml")
