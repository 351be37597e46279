"""What is particular to one acquisition system."""

import struct

import numpy as np
import pytest
from neo.rawio import tdtrawio as tdt

from tests.recordings.formats.vendors import writers
from tests.recordings.formats.vendors.writers import BLOCK, Session, ticks
from visuomotor.core.errors import InputError
from visuomotor.recordings.files import load

STEADY = list(range(50, 10_000, 100))
ONE_SECOND = {"after": "start", "offset": "1 s"}


def names(recording):
    return list(recording.units.unit)


def notes(recording):
    return " ".join(recording.provenance["notes"])


def test_plexon_joins_the_wires_of_a_tetrode_and_no_other_channels(tmp_path):
    session = Session({(channel, 1): STEADY for channel in (1, 2, 3, 4, 5)})
    assert names(load(writers.write_plexon(tmp_path, session, wires=4))) == ["sig001#1", "sig005#1"]
    assert len(names(load(writers.write_plexon(tmp_path, session)))) == 5


def test_plexon_times_have_five_bytes(tmp_path):
    recording = load(writers.write_plexon(tmp_path, Session({(1, 1): [500]}), zero=40_000 * 200_000))
    assert list(recording.spike_times) == [200_000.5]


def test_the_stretches_of_a_paused_file_are_its_trials_until_others_are_named(tmp_path):
    stretches = [(0, BLOCK), (50 * BLOCK, 51 * BLOCK)]
    session = Session({(1, 1): [100, 51_300]}, [(200, 7), (51_500, 7)], stretches)
    trials = load(writers.write_plexon(tmp_path, session), map={"events": {"go": 7}}).trials
    np.testing.assert_allclose(trials[["start_time", "go_time"]], [[0, 0.2], [51.2, 51.5]])


def test_time_without_a_signal_counts_as_recorded_if_it_has_spikes(tmp_path):
    session = Session({(1, 1): STEADY}, stretches=[(BLOCK, 2 * BLOCK), (6 * BLOCK, 7 * BLOCK)])
    np.testing.assert_allclose(
        load(writers.write_spike2(tmp_path, session)).observed[0], [[0.05, 9.95]], atol=1e-5
    )


def test_one_stray_spike_does_not_undo_a_pause(tmp_path):
    session = Session({(1, 1): [*STEADY, 30_000]}, stretches=[(0, 10 * BLOCK), (50 * BLOCK, 51 * BLOCK)])
    recording = load(writers.write_spike2(tmp_path, session), map={"observed": "session"})
    np.testing.assert_allclose(recording.observed[0], [[0, 10.24], [51.2, 52.224]])


def test_a_table_of_trials_takes_events_from_the_file(tmp_path):
    path = writers.write_plexon(tmp_path, Session({(1, 1): STEADY}, [(1200, 7), (1300, 7), (8500, 7)]))
    (tmp_path / "t.csv").write_text("start,stop\n1,2\n4,5\n8,9\n")
    events = {"go": 7, "late": {"after": "go", "offset": "0.1 s"}}
    trials = load(path, trials=tmp_path / "t.csv", map={"events": events}).trials
    np.testing.assert_allclose(trials[["go_time", "late_time"]], [[1.2, 1.3], [np.nan] * 2, [8.5, 8.6]])


def nex_times(kind, name, times, more=b"", **fields):
    return kind, name, len(times), ticks(times) + more, fields


def test_nex_events_intervals_and_markers(tmp_path):
    marker = b"DIO".ljust(64, b"\0") + b"00007\0" + b"side".ljust(64, b"\0") + b"left\0\0"
    variables = [
        nex_times(0, "sig001a", [1200, 1600, 5500]),
        nex_times(1, "Cue", [1500]),
        nex_times(2, "Hold", [1000, 5000], ticks([3000, 7000])),
        nex_times(6, "Strobed", [5100], marker, NMarkers=2, MarkerLength=6),
    ]
    path = writers.write_nex_variables(tmp_path, variables)
    assert len(load(path).trials) == 0 and "Cue, Strobed" in notes(load(path))
    events = {"cue": "Cue", "go": "00007", "side": "left"}
    expected = [[1, 3, 1.5, np.nan, np.nan], [5, 7, np.nan, 5.1, 5.1]]
    by_codes = {"events": {"start": "Hold", "stop": "Hold off", **events}}
    for mapping in (by_codes, {"names": {"trials": "Hold"}, "events": events}):
        np.testing.assert_allclose(load(path, map=mapping).trials, expected)


def test_nex_waveforms_are_a_unit_only_without_their_neuron(tmp_path):
    variables = [
        nex_times(0, "cell", [100, 200]),
        nex_times(3, "shapes", [100, 200]),
        nex_times(3, "cell_template", [0]),
        nex_times(3, "sig002a_wf", [300]),
        *(nex_times(0, name, [400]) for name in ("sig003i", "sig004h", "sig004i")),
    ]
    recording = load(writers.write_nex_variables(tmp_path, variables))
    assert names(recording) == ["cell", "sig004h", "sig004i", "sig002a_wf"]


@pytest.mark.parametrize(("gap_has_spikes", "expected"), [(True, [[0, 10]]), (False, [[0, 3], [7, 10]])])
def test_nex_start_and_stop_mark_a_pause_only_if_it_is_silent(tmp_path, gap_has_spikes, expected):
    spikes = [t for t in STEADY if gap_has_spikes or not 3000 < t < 7000]
    variables = [
        nex_times(0, "a", spikes),
        nex_times(1, "Start", [0, 7000]),
        nex_times(1, "Stop", [3000, 10_000]),
    ]
    np.testing.assert_allclose(load(writers.write_nex_variables(tmp_path, variables)).observed[0], expected)


def test_blackrock_noise_and_the_wires_of_a_tetrode(tmp_path):
    path = writers.write_blackrock(tmp_path, Session({(1, 1): STEADY, (2, 1): STEADY, (3, 255): STEADY[::2]}))
    assert names(load(path)) == ["ch1#1"] and "ch2#1" in notes(load(path))
    assert names(load(path, map={"include": ["noise"]})) == ["ch1#1", "ch3#255"]
    assert names(load(path, map={"select": {"quality": "noise"}})) == ["ch3#255"]


def test_blackrock_spikes_keep_their_events_and_samples_across_a_reset_of_the_clock(tmp_path):
    session = Session({(1, 1): [1250, 3500]}, [(1000, 5)], [(0, 4 * BLOCK)])
    path = writers.write_blackrock(tmp_path, session, session)
    recording = load(path, map={"events": {"start": 5, "stop": ONE_SECOND}})
    starts = recording.trials.start_time.to_numpy()
    np.testing.assert_allclose(recording.spike_times[::2] - starts, [0.25, 0.25])
    np.testing.assert_allclose(recording.signals["nsx2"].times[1000 :: 4 * BLOCK], starts)
    assert starts[1] > 5
    (tmp_path / "t.csv").write_text("start,stop\n1,2\n")
    with pytest.raises(InputError, match="clock .* starts again"):
        load(path, trials=tmp_path / "t.csv")


def test_blackrock_trains_one_after_another_are_no_reset(tmp_path):
    session = Session({(1, 1): [100, 5000], (1, 2): [200, 6000]})
    assert list(load(writers.write_blackrock(tmp_path, session, by_train=True)).spike_times) == [
        0.1,
        5,
        0.2,
        6,
    ]


@pytest.mark.parametrize(
    ("options", "stretches"),
    [({"version": (2, 1)}, [(0, 6000)]), ({"version": (3, 0), "clock": 10**9}, [(0, 1000), (2000, 7000)])],
)
def test_blackrock_samples_without_times_and_with_one_each(tmp_path, options, stretches):
    recording = load(writers.write_blackrock(tmp_path, Session({(1, 1): [500]}, [], stretches), **options))
    sampled = np.concatenate([np.arange(*span) for span in stretches])
    np.testing.assert_allclose(recording.signals["nsx2"].times, sampled / 1000, atol=1e-9)
    np.testing.assert_allclose(recording.signals["nsx2"].values[:, 0], writers.samples_at(sampled) / 4)
    np.testing.assert_allclose(recording.observed[0], np.array(stretches) / 1000, atol=1e-9)


@pytest.mark.parametrize(("starts_low", "rising"), [(1, [1, 5]), (0, [3, 7])])
def test_spike2_levels_numbers_and_spikes_on_an_event_channel(tmp_path, starts_low, rising):
    def events(*times):
        return [(times[0], times[-1], len(times), ticks(times))]

    channels = [
        (4, "TTL", events(10_000, 30_000, 50_000, 70_000), 0, bytes([starts_low])),
        (7, "Force", writers.marks([(1500, 1)], 4), 4, b""),
        (3, "Cell", events(12_000, 32_000, 71_000), 0, b""),
    ]
    path = writers.write_smr_channels(tmp_path, channels, 100_000)
    with pytest.raises(InputError, match="units = "):
        load(path)
    recording = load(path, map={"units": "Cell", "events": {"start": "TTL", "stop": ONE_SECOND}})
    np.testing.assert_allclose(recording.trials.start_time, rising)
    np.testing.assert_allclose(recording.spike_times, [1.2, 3.2, 7.1])


def test_neuralynx_pauses_come_from_its_events_where_there_is_no_signal(tmp_path):
    session = Session({(1, 1): [1500, 60_500]}, [], [(1000, 2000), (60_000, 61_000)], has_signal=False)
    np.testing.assert_allclose(
        load(writers.write_neuralynx(tmp_path, session)).observed[0], [[1, 2], [60, 61]]
    )
    with pytest.raises(InputError, match="Give its folder"):
        load(tmp_path / "Events.nev")


def test_neuralynx_files_that_go_on_and_files_that_sort_the_same_spikes(tmp_path):
    writers.write_tetrode(tmp_path / "TT1.ntt", "TT1", [(100, 1), (200, 1)])
    writers.write_tetrode(tmp_path / "TT1_0001.ntt", "TT1", [(300, 1)])
    (tmp_path / "TT1_1.t").write_bytes(b"")
    recording = load(tmp_path)
    assert (names(recording), list(recording.spike_times)) == (["TT1#1"], [0.1, 0.2, 0.3])
    assert "TT1_1.t" in notes(recording)
    writers.write_tetrode(tmp_path / "TT1_cut.ntt", "TT1", [(100, 1), (200, 2)])
    with pytest.raises(InputError, match='sorting = "TT1_cut.ntt"'):
        load(tmp_path)
    assert names(load(tmp_path, map={"sorting": "*_cut.ntt"})) == ["TT1_cut#1", "TT1_cut#2"]


def test_tdt_codes_that_two_stores_share_need_the_store(tmp_path):
    ending = dict(zip(("channel", "sortcode"), struct.unpack("<HH", b"Code"), strict=True))
    further = [
        (1000 * t, {"evtype": tdt.EVTYPE_STRON, "evname": "Tick", **writers.strobe(t)}) for t in range(9)
    ]
    further.append((2500, {"evtype": tdt.EVTYPE_STROFF, "evname": "Cod\\", **ending}))
    writers.write_tdt(tmp_path, Session({(1, 1): STEADY, (1, 31): [5]}, [(1500, 1), (1700, 0.5)]), further)
    with pytest.raises(InputError, match='start = "(Code|Tick)=1"'):
        load(tmp_path, map={"events": {"start": 1, "stop": ONE_SECOND}})
    recording = load(tmp_path, map={"events": {"start": "Code=1", "go": "0.5", "stop": "Code off"}})
    np.testing.assert_allclose(recording.trials, [[1.5, 2.5, 1.7]], atol=1e-6)
    assert names(recording) == ["ch1#1"]


def test_tdt_asks_which_sorting_to_take(tmp_path):
    writers.write_tdt(tmp_path, Session({(1, 1): [1000, 2000, 3000]}, has_signal=False))
    (tmp_path / "sort/Final").mkdir(parents=True)
    (tmp_path / "sort/Final/eNeu.SortResult").write_bytes(bytes(1024) + bytes([0, 2, 31, 2]))
    with pytest.raises(InputError, match='sorting = "Final"'):
        load(tmp_path)
    recording = load(tmp_path, map={"sorting": "Final"})
    assert (names(recording), list(recording.spike_times)) == (["ch1#2"], [1, 3])
    assert names(load(tmp_path, map={"sorting": "online"})) == ["ch1#1"]


def test_alpha_omega_edges_and_files_that_follow_without_a_gap(tmp_path):
    session = Session({(1, 1): STEADY}, stretches=[(0, 5 * BLOCK), (5 * BLOCK, 10 * BLOCK)])
    writers.write_alpha_omega(tmp_path, session, pulses=[(1000, 1), (1100, 0), (5000, 1), (5200, 0)])
    recording = load(tmp_path, map={"events": {"start": "TTL 001", "stop": "TTL 001 off"}})
    np.testing.assert_allclose(recording.trials, [[1, 1.1], [5, 5.2]])
    np.testing.assert_allclose(recording.observed[0], [[0, 10.24]])


def test_alpha_omega_counter_goes_round(tmp_path):
    start = 2**32 // 44 - 1000
    session = Session({(1, 1): [start + 500, start + 1500]}, [], [(start, start + 2000)], has_signal=False)
    times = load(writers.write_alpha_omega(tmp_path, session)).spike_times
    np.testing.assert_allclose(times - start / 1000, [0.5, 1.5], atol=1e-9)


def test_open_ephys_channel_that_only_one_experiment_has(tmp_path):
    writers.write_open_ephys(tmp_path, Session({(1, 1): [500], (2, 1): [600]}, [(100, 1)], [(0, BLOCK)]))
    writers.write_open_ephys(tmp_path, Session({(1, 1): [700]}, [(200, 1)], [(0, BLOCK)]), ending="_2")
    (tmp_path / "messages.events").write_text("300 go\0\n")
    stop = {"after": "start", "offset": "0.6 s"}
    recording = load(tmp_path, map={"events": {"start": "3#100#1", "go": "go", "stop": stop}})
    assert [list(rows) for rows in recording.unit_trials] == [[0, 1], [0]]
    np.testing.assert_allclose(recording.spikes(0) - recording.trials.start_time, [0.4, 0.5])
    np.testing.assert_allclose(recording.trials.go_time, [0.3, np.nan])


def test_brainware_sweeps_keep_their_own_length_and_parameters(tmp_path):
    np.float32([-2, 500, 2, -1, -2, -1, 100, 250, -1, -2, 900, 2, 3, 4, -1, 800]).tofile(tmp_path / "a.f32")
    recording = load(tmp_path / "a.f32")
    trials = recording.trials
    np.testing.assert_allclose(trials.stop_time - trials.start_time, [0.5, 0.5, 0.9])
    np.testing.assert_allclose(recording.spike_times - trials.start_time[[0, 0, 2]], [0.1, 0.25, 0.8])
    assert list(trials.Param0) == [-1, -1, 3]


@pytest.mark.parametrize("name", ["a.plx", "a.nex", "a.nev", "a.smr", "a.f32"])
@pytest.mark.parametrize("content", [b"", b"time,unit\n" * 2000])
def test_other_bytes_under_a_vendors_suffix_are_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="does not begin as one|cut short"):
        load(tmp_path / name)
