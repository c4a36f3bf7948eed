import numpy as np
import pytest

from regrow.vectors import compiling, functions


def write(code, name, given, found):
    for at in code.loop(0, code.length(given)):
        found[at] = code.apply(name, given[at])


@pytest.mark.parametrize("name", functions.OWN)
def test_against_numpy_in_float64(name):
    random = np.random.default_rng(0)
    least = 1e-37 if name == "log" else 1e-9
    sizes = np.geomspace(least, 1 / least if name == "log" else 85, 10_000)
    special = [0, 1, -1, np.inf, -np.inf, np.nan, -200, 1e30]
    given = np.append(sizes * random.choice([-1, 1], len(sizes)), special).astype("f4")
    found = np.empty_like(given)
    compiling.run(write, name, given=given.reshape(-1, 8), found=found.reshape(-1, 8))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(given.astype(float))
    np.testing.assert_allclose(found, expected, rtol=4e-7, atol=1e-38)
