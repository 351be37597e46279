from pathlib import Path

import pytest

from visuomotor.core.errors import InputError
from visuomotor.recordings.reading.mapping import Map, read_map

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"time_units": "ms"}, "key 'time_units'. Did you mean 'time_unit'"),
        ({"time_unit": "hours"}, "time_unit: input should be 's', 'ms'"),
        ({"bin_width": 20}, 'bin_width: give it with its unit.*"20 ms"'),
        ({"bin_width": "20 mV"}, "wrong unit"),
        ({"bin_width": "-1 ms"}, "greater than 0"),
        ({"events": {"go": {"ofset": "1 s"}}}, "events.go: .*Did you mean 'offset'"),
        ({"events": {"go": [1]}}, "events.go: expected a code"),
        ({"events": {"conditions": ["a"]}}, "move it above"),
        ({"files": {"a": {"hemisphere": "up"}}}, "files.a.hemisphere"),
        ({"files": {"a": {"select": {"area": "PE"}}}}, "top level"),
    ],
)
def test_a_wrong_key_or_value_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read_map(content)


def test_keys_for_one_file_add_to_the_common_ones(tmp_path):
    (tmp_path / "a.toml").write_text(
        'time_unit = "Milliseconds"\nbin_width = "20 ms"\n[events]\ngo = 1\n'
        '[files."F*.gdf"]\nanimal = 7\ntrials = "f.csv"\nevents = { cue = 2 }\n'
    )
    mapping = read_map(tmp_path / "a.toml")
    own = mapping.for_file(Path("data/F1.gdf"))
    assert (own.time_unit, own.bin_width, own.animal, own.trials) == ("ms", 0.02, "7", tmp_path / "f.csv")
    assert list(own.events) == ["go", "cue"]
    assert mapping.for_file(Path("S1.gdf")).animal is None


def test_every_key_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*formats.md"))
    assert [key for key in Map.model_fields if f"| `{key}" not in manual and f"| `[{key}" not in manual] == []
