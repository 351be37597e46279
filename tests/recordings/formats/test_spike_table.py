import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load

SESSION = "start_time,stop_time,go_time,condition\n10,11,10.5,Left\n20,21,20.5,right\n30,31,,left\n"
BY_TRIAL = "trial,unit,time_s\n1,a,0.6\n1,a,0.1\n2,a,0.7\n2,b,0.5\n2,a,0.8\n3,b,0.2\n"
GO = Epoch.around("go", 0, 0.5)


def read(folder, spikes, trials=None, **mapping):
    (folder / "spikes.csv").write_text(spikes)
    if trials:
        (folder / "trials.csv").write_text(trials)
    return load(folder / "spikes.csv", trials=trials and folder / "trials.csv", map=mapping)


def counts(recording, epoch=GO):
    windows = recording.windows(epoch)
    return [
        int(n) if valid else None
        for n, valid in zip(windows.last - windows.first, windows.valid, strict=True)
    ]


@pytest.mark.parametrize(
    ("spikes", "trials", "mapping"),
    [
        ("unit,time_s\na,20.8\na,10.6\na,10.1\na,20.7\nb,20.5\nb,30.2\n", SESSION, {}),
        (
            "Neuron;Spike time (ms)\na;20800\na;10600\na;10100\na;20700\nb;20500\nb;30200\n",
            "Start (s);END (s);Go Time (s)\n10;11;10,5\n20;21;20,5\n30;31;\n",
            {},
        ),
        (BY_TRIAL, "trial,stop_time,go_time\n1,1,0.5\n2,1,0.5\n3,1,NA\n", {}),
        (
            BY_TRIAL,
            "trial,start,end,go_time\n1,10,11,10.5\n2,20,21,20.5\n3,30,31,\n",
            {"spikes_from": "start"},
        ),
        (
            BY_TRIAL.replace("trial,unit", "rep,who"),
            "rep,cue,wait\n1,100,400\n2,200,300\n3,200,\n",
            {
                "time_unit": "ms",
                "names": {"trial": "rep", "unit": "who"},
                "events": {"cue": "CUE", "go": {"source": "wait", "after": "cue"}, "stop": {"offset": "1 s"}},
            },
        ),
    ],
)
def test_each_way_to_write_one_experiment_gives_its_counts(tmp_path, spikes, trials, mapping):
    recording = read(tmp_path, spikes, trials, **mapping)
    assert counts(recording) == [1, 2, None, 0, 1, None]
    assert counts(recording, Epoch()) == [2, 2, 0, 0, 1, 1]


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1), st.integers(0, 999)), min_size=1, unique=True)
)
def test_spikes_on_window_edges_count_as_whole_milliseconds_do(tmp_path_factory, spikes):
    onsets = [107, 333, 500]
    table = pd.DataFrame(spikes, columns=["trial", "unit", "time_s"]).assign(time_s=lambda t: t.time_s / 1000)
    trials = "trial,start,stop,go_time\n" + "".join(f"{k},0,1,{ms / 1000}\n" for k, ms in enumerate(onsets))
    recording = read(tmp_path_factory.mktemp("edges"), table.to_csv(index=False), trials, time_unit="s")
    assert counts(recording) == [
        sum(t == trial and u == unit and onset <= ms < onset + 500 for t, u, ms in spikes)
        for unit in sorted(set(table.unit))
        for trial, onset in enumerate(onsets)
    ]


def test_labels_silent_units_and_unit_columns(tmp_path):
    recording = read(tmp_path, "unit,area,amplitude,time_s\n1,PE,3,10.5\n1,PE,4,30.5\n2,V6A,,\n", SESSION)
    assert recording.units.to_dict("list") == {"unit": [1, 2], "area": ["PE", "V6A"]}
    assert recording.conditions == ("condition",) and recording.trials.condition.nunique() == 2
    assert counts(recording, Epoch()) == [1, 0, 1, 0, 0, 0]


def test_time_between_trials_is_recorded_only_if_it_has_spikes(tmp_path):
    before = Epoch.around("start", -1, 0)
    assert counts(read(tmp_path, "unit,time_s\n1,10.5\n1,30.5\n", SESSION), before) == [None] * 3
    assert counts(read(tmp_path, "unit,time_s\n1,8\n1,19.5\n1,30.5\n", SESSION), before) == [0, 1, 0]


def test_trials_long_after_the_last_spike_are_missing_not_silent(tmp_path):
    spikes = "unit,time_s\n" + "".join(f"1,{9 + k / 100}\n" for k in range(1300))
    assert counts(read(tmp_path, spikes, SESSION), Epoch()) == [100, 100]


def test_a_duration_is_not_taken_for_an_event(tmp_path):
    trials = "trial,stop_time,reaction_time,lick_time\n1,1,0.3,250\n2,1,0.4,300\n3,1,0.5,350\n"
    recording = read(tmp_path, BY_TRIAL, trials)
    assert recording.events == ["start", "stop"]
    assert list(recording.trials.reaction_time_as_given) == [0.3, 0.4, 0.5]
    assert list(recording.trials.lick_time_as_given) == [250, 300, 350]


def test_an_aborted_trial_ends_with_its_last_event(tmp_path):
    recording = read(tmp_path, BY_TRIAL, "trial,start,stop,go_time\n1,0,,0.5\n2,0,1,0.5\n3,,,\n")
    assert counts(recording) == [None, 2, None, 1]
    assert "(no start and later stop): row 4" in " ".join(recording.provenance["notes"])


def test_a_spike_listed_in_two_overlapping_trials_is_one_spike(tmp_path):
    spikes, trials = (
        "trial,unit,time_s\n1,a,10.5\n1,a,11.5\n2,a,11.5\n",
        "trial,start,stop\n1,10,12\n2,11,13\n",
    )
    with pytest.raises(InputError, match='clock = "session"'):
        read(tmp_path, spikes, trials)
    recording = read(tmp_path, spikes, trials, clock="session")
    assert (len(recording.spike_times), counts(recording, Epoch())) == (2, [2, 1])


def test_units_with_their_own_trials(tmp_path):
    trials = "unit,trial,stop_time\na,1,1\na,2,1\nb,2,1\nb,3,1\nb,4,1\n"
    assert counts(read(tmp_path, BY_TRIAL, trials), Epoch()) == [2, 2, 1, 1, 0]
    spikes = "session,trial,unit,time_s\nx,1,1,0.5\ny,1,1,0.5\ny,1,1,0.6\n"
    recording = read(tmp_path, spikes, "session,trial,stop_time\nx,1,1\nx,2,1\ny,1,1\n")
    assert (list(recording.units.unit), counts(recording, Epoch())) == (["x/1", "y/1"], [1, 0, 2])


def test_units_recorded_one_after_another_get_no_quiet_zeros(tmp_path):
    spikes = "trial,unit,time_s\n" + "".join(f"{k},{k // 10},0.5\n" for k in range(20))
    trials = "trial,start,stop\n" + "".join(f"{k},0,1\n" for k in range(20))
    with pytest.raises(InputError, match="unit 0 stops for good"):
        read(tmp_path, spikes, trials)
    assert counts(read(tmp_path, spikes, trials, observed="trials with spikes"), Epoch()) == [1] * 20
    assert len(counts(read(tmp_path, spikes, trials, observed="trials"), Epoch())) == 40


def test_one_table_with_its_conditions(tmp_path):
    spikes = "trial,unit,condition,time_s\n1,a,x,0.5\n1,b,x,0.6\n2,a,y,0.4\n"
    recording = read(tmp_path, spikes, events={"start": {"offset": 0}, "stop": {"offset": "1 s"}})
    assert (list(recording.trials.condition), counts(recording, Epoch())) == (["x", "y"], [1, 1, 1, 0])


def test_repeated_spikes_are_named_and_doubled_rows_refused(tmp_path):
    rows = "".join(f"1,{k}\n" for k in range(20))
    few = read(tmp_path, f"unit,time_s\n{rows}1,3\n2,19\n")
    assert len(few.spike_times) == 22 and "1 spikes repeat" in " ".join(few.provenance["notes"])
    with pytest.raises(InputError, match="20 of 40 spikes repeat"):
        read(tmp_path, f"unit,time_s\n{rows}{rows}")
    dropped = read(tmp_path, f"unit,time_s\n{rows}{rows}2,19\n", duplicates="drop")
    np.testing.assert_array_equal(dropped.spike_index, [0, 20, 21])


@pytest.mark.parametrize(
    ("spikes", "trials", "mapping", "cause"),
    [
        ("unit,time\n1,2\n", None, {}, 'seconds or milliseconds(.|\n)*time_unit = "ms"'),
        ("a,b\n1,2\n", None, {}, "there are: a, b"),
        ("unit,time_s\n1,2\n1,x\n", None, {}, "Row 3 of spikes.csv: 'x'"),
        ("unit,time_s\n1,2\n,3\n", None, {}, "Row 3 of spikes.csv: 'unit' is empty"),
        ("unit,time_s\n1,2\n1,30\n", "start,stop\n0,1000\n20000,30000\n", {}, "time units may differ"),
        ("unit,time_s\n1,2\n1,3\n", SESSION, {}, "do not overlap"),
        ("unit,time\n1,10500\n", SESSION, {"time_unit": "ms"}, "would last 1 ms"),
        ("unit,time_s\n1,\n", None, {}, "lists no spikes"),
        (BY_TRIAL, "trial,stop\n1,1\n2,1\n3,1\nTotal,3\n", {}, "Row 5 of trials.csv: 'Total'"),
        (BY_TRIAL, SESSION, {}, "no such column"),
        (BY_TRIAL, "trial,stop\n1,1\n2,1\n", {}, "Row 7 of spikes.csv: trial 3 is not in"),
        (BY_TRIAL, "trial,stop\n1,1\n2,1\n2,1\n3,1\n", {}, "Row 4 of trials.csv: this trial is listed twice"),
        (BY_TRIAL, "trial,go\n1,1\n2,1\n3,1\n", {}, "when a trial stops"),
        (BY_TRIAL, "trial,stop\n1,1000\n2,1000\n3,1000\n", {}, "time units may differ"),
        (BY_TRIAL, "trial,start,stop\n1,10,11\n2,20,21\n3,30,31\n", {}, "spikes_from"),
        (BY_TRIAL, "trial,start,stop\n1,0,1\n2,2,1\n3,0,1\n", {}, "row 3 of trials.csv stops before"),
        (BY_TRIAL, "trial,stop,go\n1,1,500\n2,1,500\n3,1,500\n", {"events": {"go": "go"}}, "far outside"),
        (BY_TRIAL, "trial,stop\n1,1\n2,1\n3,1\n", {"events": {"a": {"after": "a"}}}, "after itself"),
        (
            BY_TRIAL,
            "trial,stop,side\n1,1,l\n2,1,r\n3,1,r\n",
            {"labels": {"side": {"l": -1}}},
            "no label for 'r'",
        ),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, spikes, trials, mapping, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, spikes, trials, **mapping)
