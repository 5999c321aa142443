"""The sktime forecaster and the scikit-learn transformer, by those libraries' own checks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import estimator_checks
from sktime.utils.estimator_checks import check_estimator

import memlaw
from memlaw.sklearn import FractionalDifference
from memlaw.sktime import MemlawForecaster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class _Unflagged(FractionalDifference):
    """Its tag for rows that depend on each other also skips checks that it passes."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.non_deterministic = False
        return tags


def test_scikit_learns_checks_pass():
    estimator_checks.check_estimator(FractionalDifference())
    results = estimator_checks.check_estimator(_Unflagged(), on_fail=None)
    failed = {each["check_name"] for each in results if each["status"] == "failed"} - {"check_estimators_pickle"}
    assert failed == {"check_methods_sample_order_invariance", "check_methods_subset_invariance"}


def test_a_test_set_goes_on_from_the_training_set_and_inverts():
    table = 100 + np.random.default_rng(0).normal(size=(500, 2)).cumsum(axis=0)
    step = FractionalDifference().fit(table[:400])
    whole = np.transpose([memlaw.difference(each - each[0], 0.4) for each in table.T])
    for rows in (slice(400), slice(400, None), slice(None)):
        assert step.transform(table[rows]) == pytest.approx(whole[rows], abs=1e-9)
        assert step.inverse_transform(step.transform(table[rows])) == pytest.approx(table[rows])
    assert FractionalDifference("auto").fit(table).d_ == pytest.approx([1, 1], abs=0.1)


def test_sktimes_checks_pass():
    results = check_estimator(MemlawForecaster, verbose=False)
    assert len(results) > 500 and {name: found for name, found in results.items() if found != "PASSED"} == {}


def test_the_forecaster_gives_the_librarys_numbers():
    months, rng = pd.period_range("2000-01", periods=130, freq="M"), np.random.default_rng(0)
    table = pd.DataFrame({"price": rng.normal(size=130)}, months)
    sales = 3 * table["price"] + np.resize(np.arange(12.0), 130) + rng.normal(size=130)
    forecaster = (
        MemlawForecaster().fit(sales[:110], table[:110]).update(sales[110:120], table[110:120], update_params=False)
    )
    expected = memlaw.forecast(
        memlaw.estimate_memory(sales[:110], regressors=table).model, sales[:120], 10, regressors=table
    )
    assert forecaster.predict(range(1, 11), table[120:]).to_numpy() == pytest.approx(expected.mean)
    assert (
        pytest.approx(np.array(expected.interval()))
        == forecaster.predict_interval(range(1, 11), table[120:], 0.95).to_numpy().T
    )
