"""No command loses its input, a user's file or its own work, and none leaves scratch behind for good."""

import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import visuomotor as vm
from visuomotor.cli import main, options
from visuomotor.core import files
from visuomotor.protocols.runner import registry
from visuomotor.storage.results import result_folder, write_summary

PLUGIN = Path(__file__).parents[1] / "exploration" / "toy_plugin.py"
SMALL = {"protocol.repeats": 10, "electrode.units": 5}
OVER = {"out": "m", "overwrite": True}


def contents(folder):
    return {name: (Path(folder) / name).read_bytes() for name in files.files_in(Path(folder))}


def write(out, *names, overwrite=True):
    with result_folder(out, overwrite) as folder:
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text("ours")
        write_summary(folder, "", "", [], {})


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_PROTOCOLS", dict(registry._PROTOCOLS))
    registry.load_plugins([PLUGIN])


@pytest.fixture
def model(monkeypatch):
    """The result folder m, and a copy of its recording beside it."""
    monkeypatch.setattr("visuomotor.storage.results.write_report", lambda *arguments, **options: None)
    monkeypatch.setattr(registry.find_protocol("gamma"), "sections", lambda *_: [])
    vm.save(vm.run("gamma", set=SMALL, out="m"), "other.nwb")
    Path("link").symlink_to("m")
    Path("maps").mkdir()
    Path("maps/map.toml").write_text('trials = "../m/trials.csv"')


def test_no_command_writes_over_its_input(model):
    offset = {"protocol.offset": "m/trials.csv"}
    fit = {"protocol": "gamma", "ranges": {"protocol.rate": [1, 9]}}
    calls = [
        lambda: vm.analyze("m", **OVER),
        lambda: vm.analyze("link/recording.nwb", **OVER),
        lambda: vm.analyze(Path("m").glob("*.nwb"), **OVER),
        lambda: vm.analyze("m", out="link", overwrite=True),
        lambda: vm.analyze("other.nwb", trials="m/trials.csv", **OVER),
        lambda: vm.analyze("other.nwb", map="maps/map.toml", **OVER),
        lambda: vm.analyze("m").save("m", overwrite=True),
        lambda: vm.compare("m", "other.nwb", **OVER),
        lambda: vm.compare({"a": "other.nwb", "b": ["m"]}, **OVER),
        lambda: vm.convert("other.nwb", "other.nwb", overwrite=True),
        lambda: vm.convert("m", "link/recording.nwb", overwrite=True),
        lambda: vm.convert("other.nwb", "m/trials.csv", map="maps/map.toml", overwrite=True),
        lambda: vm.run("m", seed=2, **OVER),
        lambda: vm.run("m/run.toml", **OVER),
        lambda: vm.run("ishigami", set=offset, **OVER),
        lambda: vm.validate("ishigami", seed=1, set=offset, **OVER),
        lambda: vm.sweep({"protocol": "ishigami", "set": offset}, **OVER),
        lambda: vm.sweep(
            {"protocol": "ishigami", "grid": {"protocol.offset": [PLUGIN, "m/run.toml"]}}, **OVER
        ),
        lambda: vm.fit(fit | {"data": {"file": "m", "measures": "Firing rate"}}, **OVER),
    ]
    before = contents(".")
    for call in calls:
        with pytest.raises(vm.InputError, match="is an input of this command"):
            call()
        assert contents(".") == before


def test_a_result_beside_or_below_its_input_can_be_replaced(model):
    Path("other.nwb").rename("m/own.nwb")
    vm.run("ishigami", set={"protocol.count": 3}, **OVER)
    assert vm.load("m").trials["outcome"].tolist() == [3] and len(vm.load("m/own.nwb").units) == 5
    vm.convert(Path("m").glob("own.nwb"), "m/own.csv")
    vm.convert("m/own.nwb", "m/own.csv", overwrite=True)
    with pytest.raises(vm.InputError, match="own_tables.trials.csv is an input"):
        vm.convert("m/own.nwb", "m/own.csv", trials="m/own_tables/trials.csv", overwrite=True)


def test_an_analysis_inside_its_input_folder_can_be_made_again(model, monkeypatch):
    monkeypatch.setattr("visuomotor.analyzing.analysis_sections", lambda view: [])
    Path("data").mkdir()
    Path("other.nwb").rename("data/day1.nwb")
    assert [len(vm.analyze("data", out="data/analysis", overwrite=True).units) for _ in range(2)] == [5, 5]


def test_learning_spares_its_pictures():
    Path("pictures").mkdir()
    Image.fromarray(np.eye(30, dtype=np.uint8) * 255).save("pictures/cup.png")
    for given in ("pictures", "pictures/cup.png"):
        with pytest.raises(vm.InputError, match="is an input"):
            vm.learn(given, out="pictures/cup.png", overwrite=True)


@pytest.mark.parametrize(("own", "new"), [("trials.csv", "trials.csv"), ("figures", "figures/a.png")])
def test_a_users_file_is_not_replaced_and_the_new_result_is_kept_beside_it(own, new):
    write("out", "scorecard.csv")
    Path("out", own).write_text("mine")
    before = contents("out")
    with pytest.raises(vm.InputError, match=f"{own} is no part of the earlier result.*out-2"):
        write("out", new)
    assert contents("out") == before and vm.open_result("out-2").summary["files"] == sorted(
        [new, "report.html"]
    )


def test_the_slower_of_two_commands_with_one_folder_keeps_its_work():
    with pytest.raises(vm.InputError, match="The new result is in"), result_folder("out") as folder:
        write("out", "quick.csv")
        (folder / "slow.csv").touch()
        write_summary(folder, "", "", [], {})
    assert "quick.csv" in contents("out") and "slow.csv" in contents("out-2")


def test_a_replacement_that_is_cut_short_says_so_and_can_be_repeated(monkeypatch):
    write("out", "old.csv")
    replace = Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda self, to: 1 / 0 if to.name == "b.csv" else replace(self, to))
        write("out", "a.csv", "b.csv")
    assert not vm.open_result("out").summary["complete"]
    write("out", "a.csv")
    assert contents("out").keys() == {"a.csv", "report.html", "summary.json"}


def test_commands_without_out_never_share_a_folder_and_leave_no_empty_one():
    with options.at_end, ThreadPoolExecutor(8) as threads:
        folders = set(threads.map(options.new_folder, ["grasp"] * 20))
        write("results/grasp-7", "trials.csv", overwrite=False)
    assert len(folders) == 20 and list(Path("results").iterdir()) == [Path("results/grasp-7")]


@pytest.mark.parametrize(
    ("place", "later"),
    [
        (".", lambda: write("out")),
        ("out", lambda: write("out")),
        (".", lambda: vm.save(vm.run("ishigami"), "a.csv", overwrite=True)),
        ("results/grasp", lambda: options.new_folder("analysis").rmdir()),
    ],
)
def test_the_next_command_removes_a_killed_ones_scratch_but_not_a_running_ones(place, later):
    code = f"""from visuomotor.core.files import Path, scratch_folder
with scratch_folder(Path({place!r})) as draft:
    print(draft, flush=True)
    input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as writer, options.at_end:
        draft = Path(writer.stdout.readline().strip())
        later()
        assert draft.is_dir()
        writer.kill()
        writer.wait()
        later()
    assert not list(Path().rglob(".partial-*"))


def test_another_machines_scratch_is_removed_only_after_a_day():
    theirs, users = Path(".partial-visuomotor-elsewhere-x"), Path(".partial-notes")
    for each in (theirs, users):
        (each / "draft").mkdir(parents=True)
    files.remove_abandoned(Path())
    assert theirs.exists()
    for each in (theirs, users):
        os.utime(each, (0, 0))
    files.remove_abandoned(Path())
    assert list(Path().iterdir()) == [users]


@pytest.mark.parametrize(
    "arguments",
    [
        "run ishigami --out out",
        "validate ishigami --seed 1 --jobs 1 --out out",
        "analyze other.nwb --out out",
        "compare m other.nwb --other-task",
        "convert other.nwb out.csv",
        "convert other.nwb out.mat",
        "convert other.nwb out.nwb",
    ],
)
def test_a_full_disk_gives_one_line_and_spares_what_was_there(arguments, model, monkeypatch, capsys):
    """A limit on the size of files fails writes as a full disk does. test_resuming.py has sweeps."""
    monkeypatch.setattr(sys, "argv", ["visuomotor", *arguments.split()])
    before, limits = contents("."), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60, limits[1]))
    try:
        with pytest.raises(SystemExit) as stopped:
            main()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (line,) = capsys.readouterr().err.splitlines()
    assert stopped.value.code == 2 and line.startswith("Error:") and "File too large" in line
    assert contents(".") == before and not list(Path().rglob(".partial-*"))


def test_a_compilers_full_disk_stops_a_validation_and_fails_no_finding(monkeypatch):
    def run(self, rig):
        raise vm.SimulationError("The compiler failed: cannot write main.o: No space left on device")

    monkeypatch.setattr(registry.find_protocol("ishigami"), "run", run)
    with pytest.raises(OSError, match="No space left"):
        vm.validate("ishigami", seed=1, jobs=1)


def test_a_report_is_only_written_under_a_web_pages_name():
    trials = pd.DataFrame({"start_time": [0.0], "stop_time": [1.0]})
    analysis = vm.analyze(vm.Recording.from_trains([[0.5]], [[[0, 1]]], trials=trials))
    with pytest.raises(vm.InputError, match="must end in .html"):
        analysis.report("x.pdf")
    assert not contents(".")


def test_output_in_cp1252_spells_out_what_it_lacks():
    code = """import sys, visuomotor as vm, visuomotor.cli
print(vm.describe("grasp"))
sys.argv[1:] = ["describe", "grasp"]
visuomotor.cli.main()"""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == 0 and not done.stderr and b"\\u" in done.stdout
