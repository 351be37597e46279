"""The cells' equations, a group for each nucleus. As in the paper, m is a cell's potential and u its rate.

A step goes: rates; layer means and dopamine; learning; summed inputs; potentials.
"""

from collections.abc import Mapping

from visuomotor.circuits.blueprint import Code, Neurons
from visuomotor.circuits.working_memory.parameters import LoopParameters

# {p} stands for a nucleus's parameters, so that {p}_tau is `gpi.tau` in GPi.
MEMBRANE = """
dm/dt = (-m + {inputs} + {p}_baseline + epsilon + drive) / {p}_tau : 1
epsilon = {p}_noise * (2 * rand() - 1) : 1 (constant over dt)
"""
LINEAR = "clip(m, 0, inf)"
SATURATING = (
    "clip(m, 0, {p}_knee) + "
    "int(m > {p}_knee) * (1 / (1 + exp(-clip(m - {p}_knee, 0, inf) / saturation)) - 0.5)"
)
RATE = """
u : 1  # rate
gain : 1
drive : 1
"""
DEVIATION = """
deviation = u - mean_u : 1  # x and y of the learning rules
mean_u : 1  # over the cell's layer
"""
BRAKE = """
da/dt = (-a + {p}_brake_gain * clip(u - {p}_brake_threshold, 0, inf)) / {p}_brake_tau : 1  # brakes learning
"""
PLASTIC = """
plastic : 1  # 0 while weights are held still
blocked : 1 (linked)
"""
DOPAMINE = """
f = clip(DA - snc_baseline, 0, inf) + phi * clip(DA - snc_baseline, -inf, 0) : 1  # what DA does to learning
phi : 1 (constant)
"""
HEARS_DOPAMINE = DOPAMINE + "DA : 1  # the rate of the loop's SNc cell\n"
STRIATUM = "theta : 1 (constant)  # cortical activity above which a trace is positive\n"
GPI = """
da_floor/dt = (-a_floor + b * clip(-m - rules_gpi_floor, 0, inf)) / gpi_brake_tau : 1  # a second brake
b : 1 (constant)
prefrontal : 1 (constant)  # 0 in the motor loop
"""

SNC = """
dm/dt = (-m + G * (R + P * from_striatum) + snc_baseline + drive) / snc_tau : 1
dR/dt = -R / snc_reward_tau : 1  # reward
dP/dt = -P / snc_reward_tau : 1  # expectation of reward
G = recruited * int(P >= closing) : 1  # gate
DA = u : 1
from_striatum : 1
recruited : 1
closing : 1 (constant)  # what is left of P when the gate closes
earlier_DA : 1 (linked)  # of the loop that recruits this one
earlier_loop : integer (constant)
reward : 1
response : 1
last_response : 1
clamped : 1
"""
SNC_RATE = f"clamped * snc_baseline + (1 - clamped) * {LINEAR}"
RESPONSE_AND_RECRUITMENT = """
onset = int(response > last_response)
last_response = response
R += onset * (reward - R)
P += onset * (1 - P)
recruited = clip(recruited + plastic * int(earlier_DA < snc_recruitment), 0, 1)
"""


def groups(p: LoopParameters, sizes: Mapping[str, int]) -> tuple[Neurons, ...]:
    def group(name: str, equations: str, rate: str, *then: Code, **links: tuple[str, str]) -> Neurons:
        statements, linked = f"u = gain * ({rate})", dict[str, str | tuple[str, str]](links)
        if PLASTIC in equations:
            statements += "\nplastic = int(learning) * (1 - blocked)"
            linked["blocked"] = "experimenter.blocked"
        return Neurons(name, sizes[name], equations + RATE, links=linked, regularly=(Code(statements), *then))

    def nucleus(name: str, inputs: str, own_lines: str = "", parameters: str = "") -> Neurons:
        own = parameters or name
        declared = "".join(f"{each} : 1\n" for each in inputs.split(" + "))
        rate = LINEAR if getattr(p, own).knee is None else SATURATING
        return group(name, (MEMBRANE + own_lines + declared).format(p=own, inputs=inputs), rate.format(p=own))

    learns = DEVIATION + BRAKE + PLASTIC
    return (
        group("itc", "stimulus : 1" + DEVIATION, "clip(stimulus + drive, 0, inf)"),
        nucleus("pfc", "from_itc + from_thalamus", learns, "cortex"),
        nucleus("m1", "from_thalamus", DEVIATION, "cortex"),
        nucleus(
            "striatum",
            "from_pfc + from_m1 + from_itc + from_other_loops + from_striatum",
            learns + HEARS_DOPAMINE + STRIATUM,
        ),
        nucleus("stn", "from_pfc", learns + HEARS_DOPAMINE),
        nucleus("gpe", "from_stn"),
        nucleus("gpi", "from_striatum + from_stn + from_gpe + from_gpi", learns + HEARS_DOPAMINE + GPI),
        nucleus("thalamus", "from_gpi + from_pfc + from_m1", learns),
        group(
            "snc",
            SNC + DOPAMINE + PLASTIC,
            SNC_RATE,
            Code(RESPONSE_AND_RECRUITMENT, order=1),
            earlier_DA=("snc.u", "earlier_loop"),
        ),
    )
