"""Runs examples/. The centre-out specs run in docs/extending.md, and the maps in the readers' tests."""

import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

import visuomotor as vm
from visuomotor.core.files import read_toml
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.runner.settings import Settings

pytestmark = pytest.mark.manual
EXAMPLES = Path(__file__).parents[2] / "examples"
SPECS = {path.name: read_toml(path) for path in sorted((EXAMPLES / "sweeps").glob("*.toml"))}
FITS = [name for name, spec in SPECS.items() if "ranges" in spec and "sample" not in spec]
SWEEPS = [name for name, spec in SPECS.items() if "grid" in spec or "sample" in spec]
FEW_TRIALS = {"protocol.repeats": 4}

# Follows the example's text, so its classes belong to __main__ and no worker can import them.
IN_TWO_PROCESSES = """
small = {"protocol.repeats": 5, "protocol.directions": [0, 180]}
one, two = (vm.run(CentreOut, set=small, backend="numpy", jobs=jobs) for jobs in (1, 2))
assert len(one.spike_times) > 1000 and np.array_equal(one.spike_times, two.spike_times)

vm.save(vm.run(CentreOut, set=small | {"circuit.cosine.baseline": 5}), "slow.nwb")
spec = {"protocol": CentreOut, "set": small, "data": {"file": "slow.nwb", "measures": "Firing rate"}}
table = vm.sweep(spec | {"grid": {"circuit.cosine.baseline": [1, 5, 25]}}, jobs=2)
assert table["distance"].idxmin() == 1, table

search = {"ranges": {"circuit.cosine.baseline": [1, 30]}, "search": {"evaluations": 24}}
vm.fit(spec | search, jobs=2, out="fit")
fitted = vm.run("fit/run.toml")
assert 3.5 < fitted.provenance["parameters"]["circuit.cosine.baseline"] < 6.5
assert "was fitted to" in vm.compare(fitted, "slow.nwb").warnings[0]
"""


def rewritten(name, **changes):
    """The spec on one seed and few trials, where it lay."""
    spec = SPECS[name] | {"seeds": [1]} | changes
    if "protocol.repeats" not in spec.get("grid", {}):
        spec["set"] = spec.get("set", {}) | FEW_TRIALS
    (path := Path("examples/sweeps", name)).write_text(tomli_w.dumps(spec))
    return path


def check_every_value(spec):
    """A reduced spec leaves some of them out."""
    defaults = Settings.of(find_protocol(spec["protocol"])).updated(spec.get("set"))
    for name, values in (spec.get("grid", {}) | spec.get("ranges", {})).items():
        for value in [values["low"], values["high"]] if isinstance(values, dict) else values:
            defaults.updated({name: value})


def test_every_spec_is_run():
    assert set(SPECS) == {*FITS, *SWEEPS, "known.toml"}


@pytest.mark.parametrize("name", SWEEPS)
def test_sweep(name, readers_folder):
    check_every_value(spec := SPECS[name])
    if "sample" in spec:
        path = rewritten(name, sample=spec["sample"] | {"points": 2})
    else:
        path = rewritten(name, grid={key: values[:1] for key, values in spec["grid"].items()})
    assert set(vm.sweep(path, out="out")["status"]) == {"ok"} and Path("out/report.html").exists()


@pytest.mark.parametrize("name", FITS)
def test_fit(name, fetch_data):
    check_every_value(spec := SPECS[name])
    if name == "recover.toml":
        vm.run("examples/sweeps/known.toml", set=FEW_TRIALS, out="results/known")
    if name == "pmd-choice.toml":
        fetch_data()
        Path("data/pmd-choice").rename("examples/sweeps/pmd-choice")
    search = spec["search"] | {"evaluations": 4, "fresh_seeds": 2}
    table = vm.fit(rewritten(name, search=search, ranges=dict([*spec["ranges"].items()][:1])), out="out")
    assert table["best"].between(table["low"], table["high"]).all() and Path("out/run.toml").exists()


def test_classes_in_a_script(readers_folder):
    Path("script.py").write_text((EXAMPLES / "centre_out.py").read_text() + IN_TWO_PROCESSES)
    subprocess.run([sys.executable, "script.py"], check=True)


def test_the_notebook_and_classes_defined_in_it(readers_folder):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    notebook.cells += map(
        nbformat.v4.new_code_cell, [(EXAMPLES / "centre_out.py").read_text(), IN_TWO_PROCESSES]
    )
    NotebookClient(notebook, timeout=600).execute()
    nbformat.write(notebook, "executed.ipynb")

    outputs = [output for cell in cells for output in cell.outputs]
    assert not [output for output in outputs if "Warning:" in str(output)]
    # An error in a display method is shown, but does not stop the notebook.
    assert "error" not in {output.output_type for output in outputs}
    shown = [output.data["text/html"] for output in outputs if output.output_type == "execute_result"]
    assert [html.count("<img") for html in shown] == [1, 1, 0]
    assert "60 units, 45 trials" in shown[0] and "The reference is itself a simulation" in shown[1]
