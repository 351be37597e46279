"""SAAM's equations and connections (Böhme 2011, eqs. 5.7 to 5.16 and 6.1 to 6.5)."""

from collections.abc import Iterator

from visuomotor.circuits.blueprint import Neurons, Part, Synapses
from visuomotor.circuits.saam.anatomy import FINGERS, PAIRS

# Each pair's map is used in both directions.
PROJECTIONS = [(FINGERS[one], FINGERS[other]) for pair in PAIRS for one, other in (pair, pair[::-1])]

FIELD = """
dx/dt = (-x + 2 * a_exc * support - 2 * a_inh * (A - 1) + a_inp * w * (I + jitter) + drive) / tau : 1
y = gain / (1 + exp(clip(-m * (x - s), -100, 100))) : 1
support = share * anatomy + top_down * feedback : 1
anatomy = from_thumb + from_index + from_middle + from_ring + from_little : 1
feedback : 1  # the other fields' y through each template's maps, weighted by its z
A : 1 (linked)  # the field's total
I : 1  # the edges at this neuron's pixel
jitter : 1 (constant)  # breaks ties
w : 1 (constant)  # the weight of this field's input
share : 1 (shared, constant)  # anatomy_share under an intention, else 1
top_down : 1 (shared, constant)  # a_tpl under an intention, else 0
gain : 1
drive : 1
"""
POOL = """
E = a_inh * (A - 1)**2 - reward : 1  # the field's part of the energy
A : 1
reward : 1
placed : 1
"""
POOLING = """
A_post = y_pre : 1 (summed)
reward_post = y_pre * (a_exc * support_pre + a_inp * w_pre * (I_pre + jitter_pre)) : 1 (summed)
placed_post = int(y_pre >= y_stop) : 1 (summed)
"""

TEMPLATE = """
dq/dt = (-q + a_exc_tpl * M - 2 * a_inh_tpl * (Z - 1) + drive) / tau_tpl : 1
z = gain / (1 + exp(clip(-m_tpl * (q - s_tpl), -100, 100))) : 1
M : 1  # how well the fields' activity matches the template
Z : 1  # the templates' total
decided : 1
gain : 1
drive : 1
"""
RIVALRY = """
Z_post = z_pre : 1 (summed)
decided_post = int(z_pre >= z_stop) : 1 (summed)
"""
# A match unit stands for one template and one neuron of one field.
MATCH = """
fit = from_thumb + from_index + from_middle + from_ring + from_little : 1
y = y_thumb + y_index + y_middle + y_ring + y_little : 1  # of its own neuron
z : 1  # of its own template
"""
FEEDBACK = """
feedback_post = z_pre * fit_pre : 1 (summed)
y_{finger}_pre = y_post : 1 (summed)
"""
MATCHING = """
M_post = y_pre * fit_pre : 1 (summed)
z_pre = z_post : 1 (summed)
"""
THROUGH_MAP = "{map} : 1 (constant)\nfrom_{finger}_post = {map} * y_pre : 1 (summed)"


def parts(neurons: int, templates: int) -> Iterator[Part]:
    """For so many neurons a field. Without templates, one template unit stays silent and unconnected."""
    # Brian2 wants a variable of its own for each projection's sum.
    sums = "".join(f"from_{finger} : 1\n" for finger in FINGERS)
    last = {"stateupdater": ("groups", 1)}
    for finger in FINGERS:
        pool = f"{finger}_pool"
        yield Neurons(finger, neurons, FIELD + sums, links={"A": f"{pool}.A"}, schedule=last)
        yield Neurons(pool, 1, POOL)
        # The energy reads the neurons' support, so it is summed after that and before they move.
        after_support = {"summed_variable_reward_post": ("groups", 0)}
        yield Synapses(f"{finger}_to_pool", finger, pool, POOLING, schedule=after_support)
    for source, target in PROJECTIONS:
        yield Synapses(f"{source}_to_{target}", source, target, THROUGH_MAP.format(map="T", finger=source))

    yield Neurons("templates", max(1, templates), TEMPLATE)
    yield Synapses("rivalry", "templates", "templates", RIVALRY)
    own = "".join(f"y_{finger} : 1\n" for finger in FINGERS)
    units = max(1, templates * len(FINGERS) * neurons)
    yield Neurons("matches", units, MATCH + sums + own, order=-1)
    for finger in FINGERS:
        yield Synapses(f"{finger}_to_matches", finger, "matches", THROUGH_MAP.format(map="U", finger=finger))
        yield Synapses(f"matches_to_{finger}", "matches", finger, FEEDBACK.format(finger=finger))
    yield Synapses("matches_to_templates", "matches", "templates", MATCHING)
