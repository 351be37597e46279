"""What every protocol promises."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pynwb
import pytest

import visuomotor as vm
from visuomotor.protocols.runner.criteria import silenced
from visuomotor.protocols.runner.finding import ROLES
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.protocols.runner.rig import Rig
from visuomotor.protocols.runner.settings import Settings

pytestmark = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in protocol_names()]
)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.trials, other.trials, check_dtype=False, check_exact=True)
    pd.testing.assert_frame_equal(one.units, other.units, check_dtype=False, check_exact=True)
    np.testing.assert_array_equal(one.spike_times, other.spike_times)
    np.testing.assert_array_equal(one.spike_index, other.spike_index)
    np.testing.assert_equal(one.observed, other.observed)
    np.testing.assert_equal(one.arrays, other.arrays)
    np.testing.assert_equal(*({name: vars(s) for name, s in each.signals.items()} for each in (one, other)))
    assert (one.conditions, one.epochs, one.resolution) == (other.conditions, other.epochs, other.resolution)
    assert one.provenance == other.provenance


@pytest.fixture(scope="module")
def quick_run(tmp_path_factory):
    @cache
    def run(name):
        folder = tmp_path_factory.mktemp("contract") / "a result"
        return vm.run(name, set=find_protocol(name).quick, seed=3, jobs=1, out=folder), folder

    return run


def test_its_run_file_repeats_it_with_any_number_of_jobs(name, quick_run):
    recording, folder = quick_run(name)
    assert_same(recording, vm.run(folder / "run.toml", jobs=2))


def test_it_survives_nwb(name, quick_run):
    recording, folder = quick_run(name)
    assert_same(recording, vm.load(folder / "recording.nwb"))
    assert pynwb.validate(path=str(folder / "recording.nwb")) == []


def test_its_result_folder_is_complete(name, quick_run):
    recording, folder = quick_run(name)
    assert len(pd.read_csv(folder / "trials.csv")) == len(recording.trials) > 0
    units = pd.read_csv(folder / "units.csv")
    assert len(units) == len(recording.units) and {"unit", "n_trials", "rate_hz"} <= set(units)
    for finding in json.loads((folder / "summary.json").read_text())["findings"]:
        assert {"name", "model", "published", "source", "role", "passed"} <= set(finding)
    assert (folder / "report.html").read_text().count("<img") == len(list(folder.glob("figures/*"))) > 0


def test_every_parameter_is_documented(name):
    for parameter, value, about in Settings.of(find_protocol(name)).entries():
        assert about.description and about.source, parameter
        assert about.range or type(value) not in (int, float), parameter
        assert parameter in vm.describe(name).tables["Parameters"]["parameter"].tolist()


def test_bad_values_are_refused(name):
    settings = Settings.of(find_protocol(name))
    for parameter, value, about in settings.entries():
        with pytest.raises(vm.InputError, match="Unknown parameter"):
            settings.updated({f"{parameter}zz": value})
        if about.range:
            wrong_unit = "1 s" if about.unit.endswith("V") else "1 mV"
            for bad in (
                about.low - 1,
                about.high + abs(about.high) + 1,
                float("nan"),
                "1 + 1",
                wrong_unit,
                True,
            ):
                with pytest.raises(vm.InputError, match=parameter):
                    settings.updated({parameter: bad})


def test_its_findings_are_well_formed(name):
    settings = Settings.of(find_protocol(name))
    findings = settings.protocol().findings()
    assert len({each.name for each in findings}) == len(findings) > 0
    for each in findings:
        assert each.role in ROLES and each.source and each.claim and each.accept[0] <= each.accept[1]
        assert each.seeds >= 3, f"{each.name} would have no spread"
        for changes in each.runs:
            settings.updated(changes)


def recordable(name):
    """For each Brian2 circuit that has cells, the sizes of its populations by their full names."""
    rig = Rig(Settings.of(find_protocol(name)).updated(find_protocol(name).quick))
    found = {}
    for circuit in rig.settings.protocol().simulated(rig):
        for each in circuit.members.values() if isinstance(circuit, vm.System) else [circuit]:
            assert each.equations()
            sizes = {f"{each.name}.{own}": len(cells.cells) for own, cells in each.populations().items()}
            found |= {each.name: sizes} if sizes else {}
    return found


def test_every_population_can_be_named_for_the_electrode_and_a_perturbation(name):
    circuits, settings = recordable(name), Settings.of(find_protocol(name)).updated(find_protocol(name).quick)
    if name == "allocentric-reach":
        with pytest.raises(vm.InputError, match="Unknown parameter"):
            settings.updated({"protocol.perturbation.gain": 0})
        return
    populations = [each for sizes in circuits.values() for each in sizes]
    changes = {"electrode.populations": populations, "protocol.perturbation.populations": populations}
    assert populations
    Rig(settings.updated(changes | {"protocol.perturbation.gain": 0, "electrode.units": 1})).check()


def test_each_of_its_circuits_fires_under_the_electrode_and_falls_silent_when_inactivated(name):
    firsts = dict(next(iter(sizes.items())) for sizes in recordable(name).values())
    counts = [min(size, 2000) for size in firsts.values()]
    electrode = {"electrode.populations": list(firsts), "electrode.counts": counts, "electrode.signals": ()}

    def spikes(**changes):
        recording = vm.run(name, set=find_protocol(name).quick | electrode | changes, seed=3, jobs=1)
        totals = np.add.reduceat(np.diff(recording.spike_index), np.cumsum([0, *counts[:-1]]))
        return dict(zip(firsts, totals, strict=True)), recording.trials

    if firsts:
        assert min(spikes()[0].values()) > 0
    for population in firsts:
        fired, trials = spikes(**silenced(population))
        assert fired[population] == 0 and trials["perturbed"].all()
