"""`run --like`, on synthetic recordings laid out as a lab's would be."""

import numpy as np
import pandas as pd
import pytest

import visuomotor as vm
from visuomotor.recordings.saving import save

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


def test_a_recording_without_targets_is_refused(tmp_path):
    synthetic(tmp_path / "m.nwb", [range(4)], lambda trials: trials.drop(columns="vergence"))
    with pytest.raises(vm.InputError, match="where the targets were"):
        vm.run("reach-in-depth", like=tmp_path / "m.nwb")


def test_a_changed_file_does_not_pass_for_the_stored_run(tmp_path):
    synthetic(tmp_path / "m.nwb", [range(2)])
    (tmp_path / "run.toml").write_text(
        'protocol = "reach-in-depth"\nset.protocol.like = "m.nwb"\nsha256."protocol.like" = "0"'
    )
    with pytest.raises(vm.InputError, match="has changed"):
        vm.run(tmp_path / "run.toml")
