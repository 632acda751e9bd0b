"""Every quantity reaches ArviZ and a netCDF file, whatever it is called."""

import importlib.util

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from chainmark_samplers import Metropolis, Target, sample
from chainmark_samplers.sampling.arviz_tree import data_tree

#: Names, and the variable and index that each must be found under.
AWKWARD = {
    "draw": ("draw_2", None),
    "draw_": ("draw_", None),
    "chain[3]": ("chain_", 3),
    "metric": ("metric_", None),
    "b[1]": ("b", 1),
    "b_dim_0": ("b_dim_0", None),
    "b[0]": ("b", 0),
    "b[00]": ("b[00]", None),
    "km/s[0]": ("km\N{DIVISION SLASH}s", 0),
    "a/b": ("a\N{DIVISION SLASH}b_", None),
    "a\N{DIVISION SLASH}b": ("a\N{DIVISION SLASH}b", None),
    "": ("_", None),
    ".": ("_.", None),
    " c ": ("_c_", None),
    "tab\t\0\ud800": ("tab___", None),
    "é" * 200: ("é" * 115, None),
    "$\\mu$": ("$\\mu$", None),
}


@pytest.fixture(scope="module")
def result():
    target = Target(lambda x: -(x * x).sum(), np.zeros(len(AWKWARD)), names=list(AWKWARD))
    return sample(target, Metropolis(0.2), implementation="numpy", draws=50, tune=0, rng=0)


def test_each_quantity_is_in_the_file_under_its_documented_name(result, tmp_path):
    result.to_arviz().to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    with xr.open_datatree(tmp_path / "draws.nc", engine="h5netcdf") as tree:
        posterior = tree["posterior"]
        for column, (name, index) in enumerate(AWKWARD.values()):
            found = posterior[name] if index is None else posterior[name].sel({posterior[name].dims[2]: index})
            np.testing.assert_array_equal(found, result.draws[:, :, column])
        assert posterior["draw"].values.tolist() == list(range(50))
        assert posterior["draw_2"].attrs["original_name"] == "draw"


@pytest.mark.skipif(not importlib.util.find_spec("arviz"), reason="ArviZ is not installed")
def test_the_manuals_call_summarises_every_quantity(result):
    import arviz as az

    summary = az.summary(result.to_arviz()["posterior"].to_dataset(), kind="stats", round_to="none")
    np.testing.assert_allclose(np.sort(summary["mean"]), np.sort(result.draws.mean(axis=(0, 1))))


PIECES = st.sampled_from(["b", "draw", "chain", "_", "_dim_0", "[0]", "[1]", "[01]", "/", " ", ".", "\n"])


@given(st.lists(st.lists(PIECES, max_size=3).map("".join), min_size=1, max_size=8, unique=True))
def test_no_names_lose_a_column(names):
    posterior = data_tree(np.arange(len(names)).reshape(1, 1, -1), names, {}, "numpy")["posterior"]
    assert sorted(each for array in posterior.data_vars.values() for each in array.values.flat) == [*range(len(names))]
