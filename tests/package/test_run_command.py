"""`run`, `list`, `describe` and `validate` as a user meets them, and the cache behind them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import visuomotor as vm
from visuomotor.cli import main
from visuomotor.storage.results import check_destination, result_folder, write_summary

PLUGIN = Path(__file__).parents[2] / "examples" / "centre_out.py"
COMMAND = [sys.executable, "-m", "visuomotor"]
OWN = ["run", "centre-out", "--plugin", PLUGIN, "--set", "protocol.repeats=2", "--set", "electrode.units=5"]


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    def call(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["visuomotor", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return call


def start(arguments, folder, **environment):
    environment = os.environ | {"VISUOMOTOR_CACHE": str(folder / "a cache")} | environment
    return subprocess.Popen(
        [*COMMAND, *arguments],
        cwd=folder,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_help_imports_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "validate" in imported.stdout
    assert not {"numpy", "pandas", "brian2", "pynwb"} & {
        line.split()[-1] for line in imported.stderr.splitlines()
    }


def test_list_and_describe(command):
    assert "reach-in-depth" in command("list")[1]
    for name in ("reach-in-depth", "v6a"):
        status, text, _ = command("describe", name)
        assert status == 0 and all(part in text for part in ("circuit.v6a.tau_membrane", "dv/dt", "EYESHOTS"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "reach-in-dept"], "Did you mean 'reach-in-depth'"),
        (["run", "reach-in-depth", "--set", "protocol.repeat=3"], "Did you mean 'protocol.repeats'"),
        (["run", "reach-in-depth", "--set", "protocol.repeats=0"], "outside its range"),
        (["run", "reach-in-depth", "--set", "circuit.v6a.tau_membrane=3 mV"], "wrong unit"),
        (["run", "reach-in-depth", "--set", "protocol.repeats"], "NAME=VALUE"),
        (["run", "reach-in-depth", "--set", "circuit.v6a.afferent_dt=1.5ms"], "multiple of the time step"),
        (["run", "reach-in-depth", "--seed", "-1"], "seed"),
        (["run", "reach-in-depth", "--jobs", "0"], "at least 1"),
        (["run", "reach-in-depth", "--image", PLUGIN], "takes no --image"),
        (
            [
                "run",
                "reach-in-depth",
                "--set",
                "circuit.v6a.excitatory_weight=9",
                "--set",
                "protocol.repeats=1",
                "--set",
                "protocol.versions=0",
            ],
            "diverged",
        ),
        (["run", "absent.toml"], "Cannot read"),
        (["describe", "v6"], "Did you mean 'v6a'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, tmp_path, arguments, message):
    status, _, errors = command(*arguments)
    assert status == 2 and message in errors and errors.count("Error:") == 1 and "Traceback" not in errors
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('format_version = 99\nprotocol = "x"', "Upgrade"),
        ('protocol = "reach-in-depth"\nsede = 1', "Did you mean 'seed'"),
        ('protocol = "os:system"', "Unknown protocol"),
        ("seed = 1", "'protocol' is missing"),
        ('protocol = "grasp"\n[grid]', "spec for 'sweep'"),
        ("protocol = ", "not a TOML file"),
    ],
)
def test_bad_run_files(tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(vm.InputError, match=message):
        vm.run(tmp_path / "run.toml")


def test_overwriting_is_asked_for_and_spares_the_users_files(tmp_path):
    def write(name, overwrite=False):
        check_destination(tmp_path / "out", overwrite)
        with result_folder(tmp_path / "out", overwrite) as folder:
            (folder / name).write_text(name)
            write_summary(folder, "", "", [], {})

    (tmp_path / "out").mkdir()
    (tmp_path / "out/.DS_Store").touch()
    write("first.csv")
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(vm.InputError, match="--overwrite"):
        write("second.csv")
    with pytest.raises(KeyError), result_folder(tmp_path / "out", overwrite=True):
        raise KeyError
    assert (tmp_path / "out/first.csv").exists()
    write("second.csv", overwrite=True)
    assert {path.name for path in tmp_path.rglob("*")} == {
        "out",
        ".DS_Store",
        "notes.txt",
        "second.csv",
        "report.html",
        "summary.json",
    }
    with pytest.raises(vm.InputError, match="not a visuomotor result"):
        check_destination(tmp_path, overwrite=True)


def test_validate_exits_with_1_when_a_finding_fails(command, tmp_path):
    changes = [
        "--set",
        "protocol.repeats=2",
        "--set",
        "protocol.versions=0,15",
        "--set",
        "electrode.spike_loss=1",
    ]
    status, text, _ = command("validate", "fixation-in-depth", "--seeds", "1", *changes, "--out", "out")
    findings = json.loads((tmp_path / "out/summary.json").read_text())["findings"]
    assert status == 1 and "failed" in text and not any(each["passed"] for each in findings)


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_ctrl_c_in_a_compile_then_two_runs_at_once(tmp_path):
    interrupted = start([*OWN, "--out", "zero"], tmp_path)
    while not list(tmp_path.glob("a cache/binaries/*/exchange.h.gch")) and interrupted.poll() is None:
        time.sleep(0.05)
    os.killpg(interrupted.pid, signal.SIGINT)
    assert "Traceback" not in interrupted.communicate()[1] and interrupted.returncode != 0
    assert [path.name for path in tmp_path.iterdir()] == ["a cache"]
    assert not [path for path in tmp_path.glob("a cache/binaries/*") if path.is_dir()]

    runs = [start([*OWN, "--out", f"run {number}"], tmp_path) for number in (1, 2)]
    messages = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0] and "".join(messages).count("Compiling") == 1
    one, two = (vm.load(tmp_path / f"run {number}/recording.nwb") for number in (1, 2))
    assert len(one.spike_times) > 50 and np.array_equal(one.spike_times, two.spike_times)


def test_without_a_compiler_it_says_so_and_runs(tmp_path):
    run = start([*OWN, "--jobs", "2"], tmp_path, CXX="no-such-compiler")
    assert run.communicate()[1].count("NumPy target") == 1 and run.returncode == 0
    assert 'backend = "numpy"' in (tmp_path / "results/centre-out/run.toml").read_text()
