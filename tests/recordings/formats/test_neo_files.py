import neo
import numpy as np
import pandas as pd
import quantities as pq

from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording, Signal
from visuomotor.recordings.saving import save


def write_nex(path, neurons, events):
    """A NeuroExplorer file of 10 s, with times in ticks of 1 ms."""
    from neo.rawio.neuroexplorerrawio import EntityHeader, GlobalHeader

    variables = [(0, *each) for each in neurons.items()] + [(1, *each) for each in events.items()]
    head = np.zeros(1, GlobalHeader)
    head["signature"], head["version"], head["freq"] = "NEX1", 104, 1000
    head["tend"], head["nvar"] = 10_000, len(variables)
    entities, offset = np.zeros(len(variables), EntityHeader), 544 + 208 * len(variables)
    for entity, (kind, name, ticks) in zip(entities, variables, strict=True):
        entity["type"], entity["name"], entity["offset"], entity["n"] = kind, name, offset, len(ticks)
        offset += 4 * len(ticks)
    ticks = np.concatenate([ticks for _, _, ticks in variables]).astype("<i4")
    path.write_bytes(head.tobytes().ljust(544, b"\0") + entities.tobytes() + ticks.tobytes())
    return path


def test_a_vendor_file_with_trials_from_its_events(tmp_path):
    events = {"Begin": [1000, 5000], "Cue": [1500], "End": [3000, 7000]}
    path = write_nex(tmp_path / "a.nex", {"sig001a": [1200, 1600, 5500], "sig002a": [9000]}, events)
    assert len(load(path).trials) == 0
    recording = load(path, map={"events": {"start": "Begin", "cue": "Cue", "stop": "End"}})
    assert list(recording.units.unit) == ["sig001a", "sig002a"]
    np.testing.assert_allclose(recording.spikes(0), [1.2, 1.6, 5.5])
    np.testing.assert_allclose(recording.trials, [[1, 3, 1.5], [5, 7, np.nan]])
    np.testing.assert_allclose(recording.observed[1], [[0, 10]])


def test_nix_holds_the_trials_and_neo_reads_them(tmp_path):
    trials = pd.DataFrame({"start_time": [5.0, 9], "stop_time": [6.0, 10], "go_time": [5.5, 9.25]})
    recording = Recording.from_trains(
        [[5.1, 5.6, 9.3], [9.9]],
        [[5, 10], [9, 10]],
        units=pd.DataFrame({"unit": ["a", "b"], "name": ["x", "y"]}),
        trials=trials.assign(**{"condition": ["left", "right"], "a/b": [1, 2]}),
        epochs={"GO": Epoch("go", "stop")},
        provenance={"simulated": True},
        signals={"v": Signal(np.arange(4.0)[:, None], np.array([5, 5.5, 9, 9.5]), 2.0, "mV", ("c",))},
    )
    back = load(save(recording, tmp_path / "a.nix"))
    windows = back.windows("GO")
    assert back.provenance["simulated"]
    assert list(windows.last - windows.first) == [1, 1, 1]
    assert (list(back.units.unit), list(back.trials.condition)) == (["a", "b"], ["left", "right"])
    assert (back.signals["v"].unit, list(back.signals["v"].values.ravel())) == ("mV", [0, 1, 2, 3])
    np.testing.assert_equal(back.observed, recording.observed)
    np.testing.assert_equal(back.spike_times, recording.spike_times)


def test_segments_with_their_own_clocks_are_trials(tmp_path):
    block = neo.Block()
    for side, spikes in {"left": [100, 600], "right": [700]}.items():
        segment = neo.Segment(condition=side)
        segment.spiketrains.append(neo.SpikeTrain(spikes, units="ms", t_stop=1000))
        segment.events.append(neo.Event([500] * pq.ms, labels=["go"]))
        segment.analogsignals.append(neo.AnalogSignal([1, 2], "mV", sampling_rate=2 * pq.Hz, name="v"))
        block.segments.append(segment)
    with neo.io.NixIO(str(tmp_path / "a.nix"), "ow") as file:
        file.write_block(block)
    recording = load(tmp_path / "a.nix")
    windows = recording.windows(Epoch("start", "go"))
    assert list(windows.last - windows.first) == [1, 0]
    assert list(recording.trials[recording.conditions[0]]) == ["left", "right"]
    np.testing.assert_equal(recording.signals["v"].times[::2], recording.trials.start_time.to_numpy())
