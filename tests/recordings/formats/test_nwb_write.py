"""The subject and start time in the NWB files that we write, and a disk that fills up."""

import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
from nwbinspector import Importance, inspect_nwbfile, load_config
from pynwb import NWBHDF5IO, NWBFile, TimeSeries
from pynwb.file import Subject

from visuomotor.core.errors import InputError
from visuomotor.recordings.files import load
from visuomotor.recordings.recording import Recording
from visuomotor.recordings.saving import convert, save

START = datetime.fromisoformat("2019-05-01T09:30:00+02:00")
MONKEY = {"species": "Macaca fascicularis", "sex": "M", "age": "P7Y"}
STEADY = np.arange(0.05, 30, 0.1)


def read_back(path):
    with NWBHDF5IO(path) as io:
        file = io.read()
        fields = file.subject.fields if file.subject else {}
        return (
            file.session_start_time,
            {key: x for key, x in fields.items() if key != "age__reference"},
            file.lab,
        )


def blocks_dandi(path):
    found = inspect_nwbfile(path, config=load_config("dandi"), importance_threshold=Importance.CRITICAL)
    return [message.check_function_name for message in found]


def test_nwb_to_nwb_keeps_the_subject_and_the_start(tmp_path):
    subject = {"subject_id": "F", "date_of_birth": START.replace(year=2012), **MONKEY}
    file = NWBFile("a lab's", "id", START, subject=Subject(**subject), lab="Ours", keywords=["reach"])
    file.add_unit(spike_times=STEADY)
    file.add_trial(1.0, 5.0)
    file.add_acquisition(TimeSeries(name="eye", data=np.ones((9, 2)), unit="deg", rate=2.0))
    with NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
        io.write(file)
    convert(tmp_path / "a.nwb", tmp_path / "b.nwb")
    convert(tmp_path / "b.nwb", tmp_path / "c.nwb", map={"subject": {"weight": "4 kg"}})
    assert read_back(tmp_path / "b.nwb") == (START, subject, "Ours")
    assert read_back(tmp_path / "c.nwb") == (START, subject | {"weight": "4 kg"}, "Ours")
    assert blocks_dandi(tmp_path / "c.nwb") == []


def test_a_mapping_gives_them_and_nothing_is_made_up(tmp_path):
    (tmp_path / "s.csv").write_text("unit,time_s\n" + "".join(f"1,{time}\n" for time in STEADY))
    (tmp_path / "map.toml").write_text(
        f'animal = "F"\nsession_start = {START.isoformat()}\n'
        '[subject]\nspecies = "Macaca fascicularis"\nsex = "male"\nage = "P7Y"\n'
    )
    convert(tmp_path / "s.csv", tmp_path / "a.nwb", map=tmp_path / "map.toml")
    assert read_back(tmp_path / "a.nwb")[:2] == (START, {"subject_id": "F", **MONKEY})
    assert blocks_dandi(tmp_path / "a.nwb") == []
    converted = convert(tmp_path / "s.csv", tmp_path / "b.nwb", map={"animal": "F"})
    assert read_back(tmp_path / "b.nwb")[1] == {"subject_id": "F"}
    assert load(tmp_path / "b.nwb").provenance == converted.provenance
    convert(tmp_path / "s.csv", tmp_path / "c.nwb")
    assert read_back(tmp_path / "c.nwb")[1] == {}


@pytest.mark.parametrize(
    ("mapping", "hint"),
    [
        ({"session_start": "2019-05-01 09:30"}, "time zone"),
        ({"subject": {"age": "7 years"}}, "P7Y"),
        ({"subject": {"weight": "4"}}, "4.5 kg"),
        ({"subject": {"species": "monkey"}}, "Macaca mulatta"),
    ],
)
def test_values_that_nwb_cannot_take_are_refused(mapping, hint):
    with pytest.raises(InputError, match=hint):
        load(Recording(), map=mapping)


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a limit on the size of files")
@pytest.mark.parametrize(("suffix", "limit"), [(".nwb", 5_000), (".nwb", 500_000), (".nix", 500_000)])
def test_a_full_disk_gives_one_line_and_leaves_nothing(tmp_path, suffix, limit):
    path = save(Recording.from_trains([np.arange(1e5) / 10], [[0, 1e4]]), tmp_path / "a.nwb")
    program = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}));"
        "from visuomotor.cli import main; main()"
    )
    command = [sys.executable, "-B", "-c", program, "convert", path, tmp_path / f"b{suffix}"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1), ended.stderr
    assert "File too large" in ended.stderr and list(tmp_path.iterdir()) == [path]
