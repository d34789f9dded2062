import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from fishladder_engine.errors import InputError
from fishladder_gating.pentanomial import NO_PAIRS, add_pair, estimate, parse_ptnml
from fishladder_gating.sprt import Bounds, accepted

STATES = {"accepted": "H1", "rejected": "H0", "running": None}


@pytest.fixture(scope="module")
def reference(shared_data):
    return json.loads((shared_data / "sprt-reference.json").read_text())


def close_to(value):
    return pytest.approx(value, rel=1e-6, abs=1e-6)


def test_estimates_equal_fishtests(reference):
    for case in reference["cases"] + reference["published_fixed_games"]:
        found = estimate(tuple(case["ptnml"]))
        ours = found.elo, found.elo_error, found.nelo, found.nelo_error, found.los
        assert ours == close_to([case[key] for key in ("elo", "elo95", "nelo", "nelo95", "los")])


def test_llr_and_verdict_equal_fishtests(reference):
    for case in reference["cases"]:
        for test in case["tests"]:
            llr = Bounds(test["nelo0"], test["nelo1"]).llr(tuple(case["ptnml"]))
            assert llr == close_to(test["llr"])
            assert accepted(llr) == STATES[test["state"]]
    for case in reference["published_sprt"]:
        llr = Bounds(case["nelo0"], case["nelo1"]).llr(tuple(case["ptnml"]))
        assert llr == close_to(case["llr"])


def test_llr_follows_fishtests_traces(reference):
    for trace in reference["traces"]:
        bounds, ptnml, llrs = Bounds(trace["nelo0"], trace["nelo1"]), NO_PAIRS, []
        for cell in trace["pair_cells"]:
            ptnml = add_pair(ptnml, int(cell))
            if sum(ptnml) % trace["batch_pairs"] == 0:
                llrs.append(bounds.llr(ptnml))
        assert llrs == pytest.approx(trace["llr_after_each_batch"], abs=2e-6)


def log_likelihood_by_general_solver(ptnml, nelo):
    counts, scores = np.maximum(ptnml, 1e-3), np.linspace(0, 1, 5)

    def shares(logits):
        return np.exp(logits) / np.exp(logits).sum()

    def nelo_gap(logits):
        mean = shares(logits) @ scores
        variance = shares(logits) @ (scores - mean) ** 2
        return (mean - 0.5) / math.sqrt(2 * variance) - nelo * math.log(10) / 800

    found = minimize(
        lambda logits: -counts @ np.log(shares(logits)) / counts.sum(),
        np.zeros(5),
        constraints={"type": "eq", "fun": nelo_gap},
        bounds=[(-20, 20)] * 5,
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    return -found.fun * counts.sum()


def test_counts_that_make_fishtest_raise_are_solved_or_refused(reference):
    for case in reference["inputs_that_raise"]:
        ptnml, low, high = tuple(case["ptnml"]), case["nelo0"], case["nelo1"]
        if case["error"] == "ValueError":
            with pytest.raises(InputError, match="between -200 and 200"):
                Bounds(low, high)
        else:
            h0, h1 = (log_likelihood_by_general_solver(ptnml, nelo) for nelo in (low, high))
            assert Bounds(low, high).llr(ptnml) == pytest.approx(h1 - h0, abs=0.01)


COUNTS = st.tuples(*[st.sampled_from([0, 1, 7, 200, 10**9]) | st.integers(0, 10**6)] * 5)
BOUNDS = st.lists(st.floats(-200, 200), min_size=2, max_size=2, unique=True).map(sorted)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(COUNTS, BOUNDS)
def test_any_counts_give_finite_figures_that_mirror_for_the_opponent(ptnml, bounds):
    low, high = bounds
    llr = Bounds(low, high).llr(ptnml)
    assert all(map(math.isfinite, [llr, *vars(estimate(ptnml)).values()]))
    assert Bounds(-high, -low).llr(ptnml[::-1]) == pytest.approx(-llr, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("text", ["", "5", "0,5,9", "a,b", "5,5", "5,0", "0,201", "nan,5", "0,inf"])
def test_impossible_bounds_are_refused(text):
    with pytest.raises(InputError):
        Bounds.parse(text)


@pytest.mark.parametrize(
    "text", ["", "1,2,3,4", "1,2,3,4,-5", "1,2,3,4,5.5", "1,2,3,4," + "9" * 400]
)
def test_impossible_counts_are_refused(text):
    with pytest.raises(InputError, match="five counts"):
        parse_ptnml(text)


def test_figures_pasted_from_fishtest_are_read():
    assert parse_ptnml("[21, 48, 77, 66, 44]") == (21, 48, 77, 66, 44)
    assert Bounds.parse("<-1.75,0.25>") == Bounds(-1.75, 0.25)
