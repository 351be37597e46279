"""Generates and compiles a Brian2 standalone binary that takes every value at run time.

All that leans on the internals of Brian2's C++ is in this file and `exchange.h`.
"""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import brian2
import numpy as np
from brian2.core.variables import DynamicArrayVariable
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from joblib import cpu_count

from visuomotor.circuits.blueprint import MAIN_CLOCK, Blueprint, Synapses
from visuomotor.circuits.engine.network import BuiltNetwork, private_brian
from visuomotor.core.errors import SimulationError

# Brian2's own loop looks up every object's clock at every step, which costs more than a small group's work.
# Here all steps at which the same clocks tick share one list. `after_step` ends the process.
RUN = f"""
brian::_random_generators[0].seed(exchange.seed);
auto period = [](auto* clock) {{ return llround(((Clock*)clock)->dt[0] / clock_{MAIN_CLOCK}.dt[0]); }};
struct Due {{ std::vector<codeobj_func> objects; std::vector<Clock*> clocks; }};
std::map<long long, Due> due_at;
long long cycle = 1;
for (auto [clock, run] : network.objects) cycle = std::lcm(cycle, period(clock));
for (long long step = 0;; step++) {{
    Due& due = due_at[std::gcd(step % cycle, cycle)];
    if (due.clocks.empty())
        for (auto [clock, run] : network.objects) {{
            if (step % period(clock)) continue;
            if (run) due.objects.push_back(run);
            if (!std::count(due.clocks.begin(), due.clocks.end(), clock)) due.clocks.push_back((Clock*)clock);
        }}
    exchange.before_step();
    for (codeobj_func run : due.objects) run();
    exchange.after_step();
    for (Clock* clock : due.clocks) clock->tick();
}}
"""
# Most of a code object's compile goes on its headers, so this many share a file.
OBJECTS_A_FILE = 16

# __FAST_MATH__ opens glibc's vectorised exp and log, while NaN and infinity still propagate. Linking with
# -ffast-math flushes denormal numbers, on which decaying variables would crawl. objects.cpp only sets up
# arrays, so it is not optimised, and comes last so that the linker prefers the others' inline functions.
# By default GCC gives up vectorising a loop over more than a handful of arrays.
MAKEFILE = """
COMMON = -w -std=c++17 -I.
FAST = $(COMMON) -O3 -march=native -ffast-math -fno-finite-math-only -D__FAST_MATH__
FAST += -funroll-loops --param vect-max-version-for-alias-checks=2000
SOURCES = $(sort $(wildcard brianlib/*.cpp))
SOURCES += $(filter-out objects.cpp,$(sort $(wildcard *.cpp)))
main: $(SOURCES:.cpp=.o) objects.o ; $(CXX) -ffast-math $^ -o $@
objects.o: ; $(CXX) $(COMMON) -c objects.cpp -o $@
exchange.h.gch: ; $(CXX) $(FAST) -x c++-header exchange.h -o $@
%.o: %.cpp exchange.h.gch ; $(CXX) $(FAST) -include exchange.h -c $< -o $@
"""


def compile_blueprint(blueprint: Blueprint, compiler: str, work: Path, destination: Path) -> None:
    """Build in `work`, and leave the binary and the list of its variables in `destination`."""
    device = CPPStandaloneDevice()
    # Brian2 would try out each of its own flags, which the makefile above does not use.
    preferences = {
        "core.default_float_dtype": np.dtype(blueprint.dtype).type,
        "codegen.cpp.extra_compile_args": [],
    }
    with private_brian(device, preferences):
        built = BuiltNetwork(blueprint, connect=_leave_unwired)
        # Brian2 leaves out a clock that no object uses, as can happen to a system's main one.
        built.network.add(brian2.BrianObject(clock=built.clocks[MAIN_CLOCK], name="main_clock"))
        device.insert_code(
            "main", 'static VisuomotorExchange exchange;\n#include "bindings.h"\nexchange.receive();'
        )
        device.insert_code("before_network_run", RUN)
        built.network.run(0 * brian2.second, namespace={})
        device.build(directory=str(work), compile=False, run=False)
        (work / "bindings.h").write_text(_bindings(blueprint, built, device))

    shutil.copy(Path(__file__).with_name("exchange.h"), work)
    (work / "makefile").write_text(MAKEFILE)
    _join_code_objects(work)
    _make(compiler, work)

    destination.mkdir()
    for name in ("main", "static_arrays"):
        (work / name).rename(destination / name)
    (destination / "variables.json").write_text(json.dumps(built.variables))


def _join_code_objects(work: Path) -> None:
    """Each brings its own copy of the same helper functions, so these get a namespace of their own."""
    for number, source in enumerate(sorted(work.glob("code_objects/*.cpp"))):
        text = source.read_text().replace("\nnamespace {", f"\nnamespace helpers_{number} {{")
        text = text.replace(
            "using namespace brian;", f"using namespace brian; using namespace helpers_{number};"
        )
        with (work / f"joined_{number // OBJECTS_A_FILE}.cpp").open("a") as joined:
            joined.write(f"namespace helpers_{number} {{}}\n{text}\n")


def _leave_unwired(_: str, synapses: brian2.Synapses) -> None:
    # The wiring arrives with each job, so no code to make it is generated.
    synapses._connect_called = True


def _bindings(blueprint: Blueprint, built: BuiltNetwork, device: CPPStandaloneDevice) -> str:
    arrays = dict(built.arrays) | {
        f"{name}._dt": clock.variables["dt"] for name, clock in built.clocks.items()
    }
    for part in blueprint.of_kind(Synapses):
        synapses = built.groups[part.name]
        arrays |= {
            f"{part.name}._{name}": synapses.variables[name] for name in ("N", "N_incoming", "N_outgoing")
        }
        if part.on_post:
            arrays[f"{part.name}._post_delay"] = synapses.post.variables["delay"]
    lines = []
    for name, array in arrays.items():
        size = "" if isinstance(array, DynamicArrayVariable) else f", {array.size}"
        lines.append(f'exchange.bind("{name}", {device.get_array_name(array, access_data=False)}{size});')
    for name, table in built.tables.items():
        if f"{table.name}_values" not in device.static_arrays:
            raise SimulationError(f"No equation uses the table '{name}'.")
        lines.append(f'exchange.bind("{name}.values", {table.name}_values, {table.values.size});')
    return "\n".join(lines)


def _make(compiler: str, work: Path) -> None:
    command = ["make", f"-j{cpu_count()}", f"CXX={compiler}"]
    # With its own process group and scratch folder, an interrupted make leaves nothing behind.
    with subprocess.Popen(
        command,
        cwd=work,
        env=os.environ | {"TMPDIR": str(work)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as make:
        try:
            _, errors = make.communicate()
        finally:
            if make.poll() is None:
                os.killpg(make.pid, signal.SIGKILL)
    if make.returncode:
        cause = next((line for line in errors.splitlines() if "error" in line.lower()), errors[-500:])
        raise SimulationError(f"The C++ compiler failed: {cause}. Pass --backend numpy to run without it.")
