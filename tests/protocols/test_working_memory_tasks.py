"""The tasks' rules and scores, without a network."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visuomotor.protocols.working_memory.measures import learned_at
from visuomotor.protocols.working_memory.objects import Objects
from visuomotor.protocols.working_memory.protocol import OneTwoAX
from visuomotor.protocols.working_memory.tasks import STIMULI


def drawn(step, seed, count=300):
    rule = OneTwoAX(OneTwoAX.Parameters()).steps()[step - 1]
    stimuli, right = rule.draw(count, np.random.default_rng(seed))
    return "".join(STIMULI[each] for each in stimuli[:, 0]), right[:, 0].tolist()


@pytest.mark.parametrize(
    ("step", "grammar", "target"),
    [
        (1, "[12]*", "1$"),
        (2, "([12][ABC]{1,2})*[12]?", "(1[^12]*A|2[^12]*B)$"),
        (3, "([12]([ABC][XYZ]){1,4})*[12]?[ABC]?", "(1[^12]*AX|2[^12]*BY)$"),
    ],
)
@given(seed=st.integers(0, 10**6))
def test_each_step_follows_its_grammar_and_rule(step, grammar, target, seed):
    text, right = drawn(step, seed, 60)
    assert re.fullmatch(grammar, text)
    assert right == [bool(re.search(target, text[: end + 1])) for end in range(len(text))]


def test_half_the_pairs_are_drawn_from_the_targets():
    pairs = re.findall("[ABC][XYZ]", drawn(3, 0, 20_000)[0])
    assert np.isin(pairs, ["AX", "BY"]).mean() == pytest.approx(0.5 + 0.5 * 2 / 9, abs=0.02)


@given(st.lists(st.booleans(), max_size=30), st.integers(1, 5))
def test_the_score_is_where_the_first_long_streak_starts(rewarded, criterion):
    place = "".join(str(int(each)) for each in rewarded).find("1" * criterion)
    assert learned_at(rewarded, criterion) == (None if place < 0 else place)


def test_itc_reads_its_objects_best_feature_and_the_cells_compete():
    templates = np.array([[1, 1, 0], [0, 0, 1]], dtype=bool)
    features = np.array([[0.1, 0.6, 0.3], [0.0, 0.0, 0.15]])
    rates = Objects(exponent=2).read_out(features, templates)
    np.testing.assert_allclose(rates, [[0.36 / 0.4725, 0.09 / 0.4725], [0, 0.5]])
