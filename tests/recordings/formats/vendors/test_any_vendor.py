"""What holds for every acquisition system: a random session comes back, or is refused."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytest
from neo import rawio

from tests.recordings.formats.vendors import writers
from tests.recordings.formats.vendors.writers import BLOCK, Session
from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load

START, CUE, STOP = 10, 11, 20


@dataclass
class Format:
    write: Callable
    neo: Callable
    name: str
    gain: float
    zero: float = 0
    code: Callable = int
    pauses: bool = True


FORMATS = {
    "plexon": Format(
        writers.write_plexon, lambda p: rawio.PlexonRawIO(p, False), "sig{:03}#{}", 5000 / 2048 / 1000
    ),
    "nex": Format(writers.write_nex, rawio.NeuroExplorerRawIO, "sig{:03}{letter}", 0.5, 1),
    "blackrock": Format(writers.write_blackrock, rawio.BlackrockRawIO, "ch{}#{}", 0.25),
    "blackrock 3": Format(
        lambda *given: writers.write_blackrock(*given, version=(3, 0)), rawio.BlackrockRawIO, "ch{}#{}", 0.25
    ),
    "spike2": Format(writers.write_spike2, rawio.Spike2RawIO, "nw-{}#{}", 2 / 6553.6, 0.5),
    "neuralynx": Format(
        writers.write_neuralynx, lambda p: rawio.NeuralynxRawIO(p, keep_original_times=True), "TT{}#{}", -0.03
    ),
    "tdt": Format(writers.write_tdt, lambda p: rawio.TdtRawIO(f"{p}/T_B.tsq"), "ch{}#{}", 1, pauses=False),
    "alpha omega": Format(writers.write_alpha_omega, rawio.AlphaOmegaRawIO, "SEG {:03}#{}", 38 / 20),
    "open ephys": Format(
        writers.write_open_ephys, rawio.OpenEphysRawIO, "TT{}#{}", 0.195, code="3#100#{}".format
    ),
}
every_format = pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)


def random_session(seed, pauses):
    """The clock's zero lies long before the recording, except where there can be no pauses."""
    rng = np.random.default_rng(seed)
    steps = BLOCK * rng.integers(3, 7, size=2 * rng.integers(2, 4))
    stretches = (100_000 + steps.cumsum()).reshape(-1, 2).tolist() if pauses else [(0, 8 * BLOCK)]
    on = np.concatenate([np.arange(start + 1, stop - 1) for start, stop in stretches])
    keys = [
        (c, unit) for c in sorted(rng.choice(6, 2, replace=False) + 1) for unit in range(rng.integers(2, 4))
    ]
    spikes = {
        key: np.sort(rng.choice(on, len(on) // rng.integers(80, 160), replace=False)).tolist() for key in keys
    }
    starts = [t + int(rng.integers(2, 100)) for start, stop in stretches for t in range(start, stop, BLOCK)]
    codes = [(t + delay, code) for t in starts for delay, code in ((0, START), (300, CUE), (800, STOP))]
    return Session(spikes, codes, stretches)


def trial_map(form, **more):
    return {"events": {"start": form.code(START), "cue": form.code(CUE), "stop": form.code(STOP)}, **more}


def expected_trains(session, form, unsorted=False):
    return {
        form.name.format(channel, unit, letter="Uabc"[unit]): np.array(times) / 1000
        for (channel, unit), times in session.spikes.items()
        if unit or unsorted
    }


def assert_trains(recording, expected):
    assert list(recording.units.unit) == list(expected)
    for row, times in enumerate(expected.values()):
        np.testing.assert_allclose(recording.spikes(row), times, rtol=0, atol=1e-6)


@every_format
@pytest.mark.parametrize("seed", range(4))
def test_a_random_session_comes_back(tmp_path, form, seed):
    session = random_session(seed, pauses=form.pauses and seed > 0)
    recording = load(form.write(tmp_path, session), map=trial_map(form))
    assert_trains(recording, expected_trains(session, form))
    for spans in recording.observed:
        np.testing.assert_allclose(spans, np.array(session.stretches) / 1000, rtol=0, atol=1e-6)
    times = recording.trials[["start_time", "cue_time", "stop_time"]].to_numpy().ravel()
    np.testing.assert_allclose(times, [t / 1000 for t, _ in session.codes], rtol=0, atol=1e-6)
    (signal,) = recording.signals.values()
    sampled = np.concatenate([np.arange(*span) for span in session.stretches])
    np.testing.assert_allclose(signal.times, sampled / 1000, rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        signal.values[:, 0], writers.samples_at(sampled) * form.gain + form.zero, atol=1e-3
    )


@every_format
def test_unsorted_spikes_are_counted_and_can_be_brought_back(tmp_path, form):
    session = random_session(5, pauses=False)
    path = form.write(tmp_path, session)
    count = sum(len(times) for (_, unit), times in session.spikes.items() if unit == 0)
    (note,) = [note for note in load(path).provenance["notes"] if "unsorted" in note]
    assert f"{count} spikes" in note and 'include = ["unsorted"]' in note
    every = expected_trains(session, form, unsorted=True)
    assert_trains(load(path, map={"include": "unsorted"}), every)
    first = next(iter(every))
    assert_trains(load(path, map={"units": [first]}), {first: every[first]})


@every_format
def test_a_file_of_unsorted_spikes_alone_is_refused_with_the_line_to_write(tmp_path, form):
    with pytest.raises(InputError, match=r'include = \["unsorted"\]'):
        load(form.write(tmp_path, Session({(1, 0): [100, 200]})))


@pytest.mark.parametrize("name", [name for name, form in FORMATS.items() if form.pauses])
def test_a_trial_in_a_pause_is_missing_and_not_silent(tmp_path, name):
    session = random_session(6, pauses=True)
    (tmp_path / "data").mkdir()
    (start, stop), (resumed, _), *_ = np.array(session.stretches) / 1000
    (tmp_path / "t.csv").write_text(
        "start,stop\n" + "".join(f"{t},{t + 1}\n" for t in (start, stop + 1, resumed))
    )
    recording = load(FORMATS[name].write(tmp_path / "data", session), trials=tmp_path / "t.csv")
    windows = recording.windows(Epoch())
    assert set(windows.trial[windows.valid]) == {0, 2}


@every_format
def test_a_file_that_is_cut_short_never_gives_other_numbers(tmp_path, form):
    session = replace(random_session(7, pauses=False), has_signal=False)
    path = form.write(tmp_path, session)
    file = max(tmp_path.iterdir(), key=lambda each: each.stat().st_size)
    whole, expected = file.read_bytes(), expected_trains(session, form)
    for size in np.random.default_rng(0).integers(len(whole), size=8):
        file.write_bytes(whole[:size])
        try:
            recording = load(path)
        except InputError:
            continue
        for row, name in enumerate(recording.units.unit):
            due = expected[name][expected[name] < recording.observed[row].max() - 1e-3]
            np.testing.assert_allclose(recording.spikes(row)[: len(due)], due, atol=1e-6)


@every_format
@pytest.mark.filterwarnings("ignore")
def test_neo_finds_the_same_spikes_and_samples(tmp_path, form):
    """Neo repeats a tetrode's trains, and joins the units of an Alpha Omega channel."""
    path = form.write(tmp_path, random_session(8, pauses=False))
    ours, theirs = load(path, map={"include": "unsorted"}), form.neo(str(path))
    theirs.parse_header()
    trains = [theirs.get_spike_timestamps(0, 0, row, 0, 100) for row in range(theirs.spike_channels_count())]
    times = theirs.rescale_spike_timestamp(np.concatenate(trains), "float64")
    np.testing.assert_allclose(np.unique(ours.spike_times), np.unique(times), rtol=0, atol=1e-6)
    # Neo divides by Alpha Omega's step and multiplies by its gain, where the reverse gives microvolts.
    raw = theirs.get_analogsignal_chunk(0, 0, 0, BLOCK - 1, 0, [0])
    values = (
        raw * form.gain if "SEG" in form.name else theirs.rescale_signal_raw_to_float(raw, stream_index=0)
    )
    np.testing.assert_allclose(next(iter(ours.signals.values())).values[: BLOCK - 1], values, atol=1e-3)
