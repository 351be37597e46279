import neo
import numpy as np
import pandas as pd
import pytest
import quantities as pq

from visuomotor.core.errors import InputError
from visuomotor.recordings.epochs import Epoch
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording, Signal
from visuomotor.recordings.saving import save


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


def two_trials(*trains):
    """A block whose segments have these spike times, in trains without names."""
    block = neo.Block()
    for own in trains:
        block.segments.append(neo.Segment())
        block.segments[-1].spiketrains.extend([neo.SpikeTrain(times, units="s", t_stop=1) for times in own])
    return block


def written(tmp_path, *blocks):
    with neo.io.NixIO(str(tmp_path / "a.nix"), "ow") as file:
        file.write_all_blocks(blocks)
    return tmp_path / "a.nix"


def test_groups_say_which_trains_are_one_unit(tmp_path):
    block = two_trials([[0.1], [0.2], [0.3]], [[0.25], [0.15]])
    (a, b, noise), (later_b, later_a) = (segment.spiketrains for segment in block.segments)
    with pytest.raises(InputError, match="give each unit a Group"):
        load(written(tmp_path, block))
    block.groups.append(neo.Group([a, b, later_a, later_b], name="tetrode"))
    block.groups.append(neo.Group([a, later_a], name="a", area="V6A"))
    block.groups.append(neo.Group([b, later_b], name="b"))
    block.groups.append(neo.Group([noise], name="c", quality="noise"))
    recording = load(written(tmp_path, block))
    assert (list(recording.units.unit), recording.units.area[0]) == (["a", "b"], "V6A")
    np.testing.assert_allclose(recording.spike_times % 1, [0.1, 0.15, 0.2, 0.25])


def test_the_units_of_two_blocks_stay_apart(tmp_path):
    recording = load(written(tmp_path, two_trials([[0.1]], [[0.2]]), two_trials([[0.3]], [[0.4]])))
    assert [list(rows) for rows in recording.unit_trials] == [[0, 1], [2, 3]]
