from collections import Counter

import numpy as np

from densagg import datasets


def test_flights_are_whole_minutes_with_heavy_ties():
    flights = datasets.flights()
    facts = {name: np.unique(flights[name]) for name in flights.dtype.names}
    assert len(flights) == 26_398
    assert {name: (len(v), v[0], v[-1]) for name, v in facts.items()} == {
        "air_time": (422, 20, 667),
        "dep_delay": (317, -30, 1301),
    }


def test_penguins_are_those_that_were_measured():
    penguins = datasets.penguins()
    assert Counter(penguins["species"]) == {"Adelie": 151, "Chinstrap": 68, "Gentoo": 123}
    assert Counter(penguins["sex"]) == {"female": 165, "male": 168, "": 9}
    assert set(penguins["island"]) == {"Biscoe", "Dream", "Torgersen"}
    assert all(np.isfinite(penguins[name]).all() for name in penguins.dtype.names[2:6])


def test_randu_follows_its_recursion_and_lies_on_15_planes():
    x = datasets.randu()
    states = np.r_[1, x.ravel() * 2**31].astype(np.int64)
    assert x.shape == (2000, 3)
    assert np.array_equal(states[1:], states[:-1] * 65539 % 2**31)
    assert set(x @ [9, -6, 1]) == set(range(-5, 10))


def test_changing_a_data_set_does_not_change_the_next_copy():
    datasets.flights()["air_time"][:] = 0
    assert datasets.flights()["air_time"].min() == 20
