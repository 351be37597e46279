"""What the protocols share for their findings and their trial tables."""

import pandas as pd
import pytest

import visuomotor as vm
from visuomotor.protocols.runner.criteria import silenced, trial_mean
from visuomotor.protocols.runner.registry import find_protocol
from visuomotor.protocols.runner.settings import Settings
from visuomotor.protocols.runner.trial_tables import check_run_size, one_a_second, outcome_counts
from visuomotor.recordings.recording import Recording

TRIALS = pd.DataFrame({"task": list("aaab"), "outcome": ["hit", "miss", "hit", "hit"], "error": [1, 5, 3, 2]})


def test_trials_without_a_time_course_follow_one_another():
    timed = one_a_second(TRIALS[1:])
    assert timed[["start_time", "stop_time", "error"]].to_numpy().tolist() == [
        [0, 1, 5],
        [1, 2, 3],
        [2, 3, 2],
    ]


def test_a_trial_mean_is_a_share_for_a_condition():
    recording = Recording(one_a_second(TRIALS))
    assert trial_mean("outcome == 'hit'")(recording) == 0.75
    assert trial_mean("error", "task == 'a'")(recording) == 3


def test_outcomes_that_never_occur_count_as_zero():
    assert outcome_counts(TRIALS, ["task"]).to_dict("list") == {"hit": [2, 1], "miss": [1, 0]}


def test_a_run_may_reach_its_limit_but_not_pass_it():
    check_run_size(1000, "trials", 1000)
    with pytest.raises(vm.InputError, match=r"1,001 trials; the limit is 1,000\.$"):
        check_run_size(1001, "trials", 1000)


def test_silencing_sets_the_perturbation():
    settings = Settings.of(find_protocol("reach-in-depth")).updated(silenced("v6a"))
    perturbation = settings.protocol().parameters.perturbation
    assert (list(perturbation.populations), perturbation.gain) == (["v6a"], 0)
