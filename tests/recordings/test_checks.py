"""Files that would give wrong rates are read rightly, or refused with the line that settles them."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import visuomotor as vm
from visuomotor.analysis.unit_table import firing_table
from visuomotor.recordings.reading.source import MappingNeeded

N = 40
START = 3.0 * np.arange(N)
# Two seconds at 10 spikes/s.
BEATS = np.arange(0.05, 2, 0.1)


def trials(**columns):
    return pd.DataFrame({"trial": range(N), "start": START, "stop": START + 2, **columns})


def spikes(clock=START, units=(1,), **columns):
    rows = [(unit, k, zero + beat) for unit in units for k, zero in enumerate(clock) for beat in BEATS]
    return pd.DataFrame(rows, columns=["unit", "trial", "time_s"]).assign(**columns)


@pytest.fixture
def read(tmp_path):
    def written_and_read(spike_table, trial_table=None, **mapping):
        spike_table.to_csv(tmp_path / "s.csv", index=False)
        if trial_table is not None:
            trial_table.to_csv(tmp_path / "t.csv", index=False)
        table = None if trial_table is None else tmp_path / "t.csv"
        return vm.load(tmp_path / "s.csv", trials=table, map=mapping)

    return written_and_read


def settled(read, *tables, cause, **mapping):
    """Read with the very lines that the refusal shows."""
    with pytest.raises(MappingNeeded, match=cause) as refusal:
        read(*tables, **mapping)
    assert len(str(refusal.value)) < 800
    return read(*tables, **mapping | tomllib.loads("\n".join(refusal.value.lines)))


def rates(recording, epoch=None):
    return pytest.approx(firing_table(recording, epoch).rate_hz.tolist(), rel=0.01)


def notes(recording):
    return " ".join(recording.provenance["notes"])


@pytest.mark.parametrize("site", ["channel", "Tetrode", "electrode_id"])
def test_units_numbered_within_each_site_stay_apart(read, site):
    table = pd.concat([spikes(START + k / 100, units=(1, 2), **{site: k}) for k in range(3)])
    recording = read(table, trials())
    assert list(recording.units.unit[:3]) == ["0/1", "0/2", "1/1"]
    assert rates(recording) == [10] * 6


def test_the_channel_of_each_spikes_peak_does_not_split_a_unit(read):
    table = spikes(units=(5, 6, 7))
    table["channel"] = 10 * table.unit + table.index % 2
    with pytest.raises(MappingNeeded, match=re.escape('ignore = ["channel"]')):
        read(table, trials())
    assert rates(read(table, trials(), ignore="channel")) == [10] * 3


def test_an_unknown_column_may_name_trials(read):
    table, listed = spikes(0 * START).rename(columns={"trial": "sweep"}), trials(start=0, stop=2)
    recording = settled(read, table, listed.rename(columns={"trial": "sweep"}), cause="column 'sweep'")
    assert (len(recording.trials), rates(recording)) == (N, [10])


def test_trials_numbered_within_blocks(read):
    table, listed = spikes(0 * START), trials(start=0, stop=2)
    table, listed = (each.assign(block=each.trial // 10, trial=each.trial % 10) for each in (table, listed))
    recording = settled(read, table, listed, cause="lists a trial twice")
    assert (len(recording.trials), rates(recording)) == (N, [10])


def test_units_numbered_anew_each_day(read):
    table, listed = (each.assign(day=each.trial // 20) for each in (spikes(), trials()))
    recording = settled(read, table, listed, cause="column 'day'")
    assert (list(recording.units.unit), rates(recording)) == (["0/1", "1/1"], [10, 10])


def test_measurements_are_named_and_a_trials_columns_kept(read):
    table = spikes(
        snr=3, depth=lambda t: t.index % 7, size=lambda t: np.sqrt(t.index), side=lambda t: t.trial % 2
    )
    recording = read(table, trials())
    assert "Left out 2 columns (a value for each spike): depth, size." in notes(recording)
    assert list(recording.trials.side[:3]) == [0, 1, 0] and list(recording.units.snr) == [3]


@pytest.mark.parametrize("name", ["trial_num", "TrialNumber", "trial idx"])
def test_times_from_each_trial_are_not_stacked(read, name):
    table, listed = (each.rename(columns={"trial": name}) for each in (spikes(0 * START), trials()))
    assert rates(settled(read, table, listed, cause="outside their trials")) == [10]


def test_times_from_each_trial_without_a_trial_column_are_refused(read):
    with pytest.raises(MappingNeeded, match="counts from each trial"):
        read(spikes(0 * START).drop(columns="trial"), trials(), duplicates="keep")


@pytest.mark.parametrize("shift", [-1, -0.3, 0.5])
def test_spikes_on_another_zero_than_their_trials(read, shift):
    recording = settled(
        read, spikes(0 * START + shift), trials(start=0, stop=2, go_time=-shift), cause="outside"
    )
    assert rates(recording) == [10]


def test_a_margin_of_spikes_around_the_trials_is_harmless(read):
    recording = read(spikes(0 * START), trials(start=0.5, stop=1.5))
    assert rates(recording) == [10] and "in no rate: 400 spikes" in notes(recording)


@pytest.mark.parametrize("time_unit", ["s", "ms"])
@pytest.mark.parametrize("by_trial", [True, False])
@pytest.mark.parametrize("in_ms", ["spikes", "trials"])
def test_no_time_unit_turns_off_the_check_of_two(read, time_unit, by_trial, in_ms):
    table, listed = spikes().rename(columns={"time_s": "time"}), trials()
    if in_ms == "spikes":
        table["time"] *= 1000
    else:
        listed[["start", "stop"]] *= 1000
    table = table if by_trial else table.drop(columns="trial")
    assert rates(
        settled(read, table, listed, cause="time units|seem to be seconds", time_unit=time_unit)
    ) == [10]


def test_milliseconds_throughout_are_not_taken_for_seconds(read):
    table = spikes(time=lambda t: 1000 * t.time_s).drop(columns="time_s")
    listed = trials(start=1000 * START, stop=1000 * START + 2000)
    assert rates(settled(read, table, listed, cause="would fire 0.01 spikes/s", time_unit="s")) == [10]


@pytest.mark.parametrize("shift", [50, -50, 1000])
def test_trials_on_another_clock(read, shift):
    recording = settled(
        read, spikes(START + shift).drop(columns="trial"), trials(), cause="clocks may differ"
    )
    assert (recording.trials.start_time[0], rates(recording)) == (shift, [10])


@pytest.mark.parametrize("by_trial", [True, False])
@pytest.mark.parametrize(
    ("gone", "how"),
    [(range(20, N), "stops for good"), (range(8), "starts late"), (range(10, 25), "drops out")],
)
def test_a_lost_unit_is_not_taken_for_silent(read, by_trial, gone, how):
    table = spikes(units=(1, 2)).query("unit == 2 or trial not in @gone")
    tables = table if by_trial else table.drop(columns="trial"), trials()
    recording = settled(read, *tables, cause=f"unit 1 {how}", time_unit="s")
    assert firing_table(recording).rate_hz.tolist() == pytest.approx([10, 10], rel=0.01)
    assert firing_table(recording, vm.Epoch()).fano.tolist() == [0, 0]
    assert rates(read(*tables, observed="trials"), vm.Epoch()) == [10 * (1 - len(gone) / N), 10]


def test_listed_trials_whose_spikes_were_not_saved_are_no_zeros(read):
    tables = spikes(units=(1, 2)).query("trial % 4 != 1"), trials()
    assert rates(settled(read, *tables, cause="lacking in 10 trials")) == [10, 10]


def test_labels_in_both_tables_must_agree(read):
    table = spikes(side=lambda t: np.where(t.trial % 2, "left", "right"))
    with pytest.raises(vm.InputError, match="Row 2 of s.csv: its 'side' differs"):
        read(table, trials(side=np.resize(["left", "right"], N)))


def test_a_unit_lost_in_a_file_without_trials(read):
    table = spikes(units=(1, 2)).query("unit == 2 or trial < 20").drop(columns="trial")
    first, second = firing_table(settled(read, table, cause="unit 1 stops for good")).rate_hz
    assert first == pytest.approx(second, rel=0.02)


@pytest.mark.parametrize("burst", [1, 30])
def test_evenly_spaced_spikes_or_bursts_are_no_dropouts(read, burst):
    times = (np.arange(10)[:, None] + np.arange(burst) / 200).ravel()
    assert len(read(pd.DataFrame({"unit": 1, "time_s": times})).spike_times) == 10 * burst


def test_a_session_that_ends_before_its_trials(read):
    recording = read(spikes(START[:20]).drop(columns="trial"), trials())
    assert len(recording.unit_trials[0]) == 20 and rates(recording) == [10]


def test_tuning_and_chance_are_not_taken_for_a_lost_unit(read):
    rng = np.random.default_rng(0)
    condition = rng.permutation(N) % 4
    tuning = np.array([*(rate * np.ones(4) for rate in np.geomspace(0.02, 5, 200)), [30, 0, 0, 0]])
    counts = rng.poisson(2 * tuning[:, condition])
    unit, trial = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices(counts.shape))
    table = pd.DataFrame({"unit": unit, "trial": trial, "time_s": START[trial] + 2 * rng.random(len(unit))})
    assert len(read(table, trials(condition=condition)).spike_times) == len(table)


def test_what_we_wrote_may_fall_silent(tmp_path):
    recording = vm.Recording.from_trains(
        [spikes(START[:5]).time_s],
        [[0, 120]],
        trials=trials().rename(columns=lambda name: f"{name}_time")[["start_time", "stop_time"]],
        provenance={"simulated": True},
    )
    for suffix in (".nwb", ".csv", ".nix"):
        assert (
            len(vm.load(vm.save(recording, tmp_path / f"a{suffix}"), map={"area": "V6A"}).unit_trials[0]) == N
        )


@pytest.mark.parametrize("aborted", [range(10, 20), range(30), [0, 1]])
@pytest.mark.parametrize("placeholder", [0, -1, -999])
def test_a_placeholder_is_no_event(read, aborted, placeholder):
    go = np.where(np.isin(np.arange(N), aborted), placeholder, START + 1)
    recording = read(spikes(), trials(go_time=go))
    assert recording.trials.go_time.isna().sum() == len(aborted)


def test_a_zero_that_could_be_a_time_is_asked_about(read):
    tables = spikes(0 * START), trials(start=0, stop=2, go_time=np.minimum(np.arange(N) % 4, 1))
    assert settled(read, *tables, cause="'go' is 0 in 10 trials").trials.go_time.isna().sum() == 10
    assert read(*tables, no_event=[]).trials.go_time.notna().all()


def test_a_trial_that_hangs_on_a_placeholder_is_left_out(read):
    listed = pd.DataFrame({"cue": np.where(np.arange(N) % 10 == 5, 0, START + 1)})
    events = {
        "cue": "cue",
        "start": {"after": "cue", "offset": "-1 s"},
        "stop": {"after": "cue", "offset": "1 s"},
    }
    recording = read(spikes().drop(columns="trial"), listed, events=events)
    assert (len(recording.trials), rates(recording)) == (36, [10])


def test_an_event_far_outside_a_few_trials(read):
    go = np.where(np.arange(N) == 3, 99999, START + 1)
    recording = settled(
        read, spikes(), trials(go_time=go), cause="'go' lies far outside 1 trial, first in row 5"
    )
    np.testing.assert_allclose(recording.trials.go_time, np.where(go > 999, np.nan, go))


def test_trials_without_a_stop_or_an_event_are_left_out(read):
    recording = read(
        spikes().drop(columns="trial"), trials(stop=np.where(np.arange(N) % 10, START + 2, np.nan))
    )
    assert (len(recording.trials), rates(recording)) == (36, [10])
    assert firing_table(recording).fano.notna().all() and "Left out 4 trials" in notes(recording)


def test_a_margin_is_recorded_and_the_silence_between_margins_is_not(read):
    recording = read(
        spikes(2 * START).drop(columns="trial"), trials(start=2 * START + 0.5, stop=2 * START + 1.5)
    )
    assert firing_table(recording).rate_hz[0] == pytest.approx(10, rel=0.06)
    assert recording.windows(vm.Epoch.around("start", -0.4, 0)).valid.all()


def test_rates_come_from_the_selected_trials_and_windows_may_reach_beyond(read, tmp_path):
    steady = pd.DataFrame({"unit": 1, "time_s": np.arange(-0.95, 3 * N, 0.1)})
    errors = spikes(START[1::2] + 0.02).drop(columns="trial")
    recording = read(
        pd.concat([steady, errors]), trials(correct=np.arange(N) % 2 == 0), select={"correct": True}
    )
    for each in (recording, vm.load(vm.save(recording, tmp_path / "a.nwb"))):
        assert rates(each) == [10] and rates(each, vm.Epoch.around("start", -0.5, 0)) == [10]


@pytest.mark.parametrize(
    "labels",
    [
        ("pref", "null", "orth"),
        ("none", "10", "20"),
        ("NA", "NULL", "N/A"),
        ("3.1", "3.10", "3.2"),
        ("01", "1.5", "NA"),
    ],
)
def test_labels_and_names_are_text(read, labels):
    recording = read(spikes(units=labels), trials(condition=np.resize(labels, N)))
    assert tuple(recording.trials.condition[:3]) == labels
    assert sorted(recording.units.unit) == sorted(labels)


def test_quantities_stay_numbers(read):
    listed = trials(contrast=np.resize(["0.10", "0.25", "NA"], N), RT=[*map(str, START[1:] / 7), "none"])
    recording = read(spikes(), listed, conditions="contrast")
    np.testing.assert_equal(recording.trials.contrast[:3].tolist(), [0.1, 0.25, np.nan])
    assert recording.trials.RT.isna().sum() == 1 and "'contrast' has no value in 13 trials" in notes(
        recording
    )


def test_letter_case_makes_no_new_condition(read):
    recording = read(spikes(), trials(condition=np.resize(["left", "Left", "left", "right", "RIGHT"], N)))
    assert recording.trials.condition.nunique() == 2
    tables = spikes(), trials(condition=np.resize(["l", "L", "r"], N))
    assert settled(read, *tables, cause="one label or two").trials.condition.nunique() == 2
    assert read(*tables, confirm="label case").trials.condition.nunique() == 3
