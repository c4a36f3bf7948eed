from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

from regrow import store


def test_damaged_and_newer_files_are_refused_by_name(tmp_path):
    path = tmp_path / "result.nc"
    store.save(xr.Dataset({"x": ("n", np.random.default_rng(0).random(50_000))}), path)
    whole, newer = path.read_bytes(), store.load(path).assign_attrs(format_version=2)
    for damaged in (whole[:9000], whole[:200_000] + b"torn" + whole[200_004:], b""):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"result\.nc is damaged"):
            store.load(path)
    newer.to_netcdf(tmp_path / "newer.nc")
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        store.load(tmp_path / "newer.nc")


KINDS = xr.Dataset(
    {
        "number": ("n", [0.5, np.nan, -np.inf]),
        "single": ("n", np.array([1, 2, 3], np.float32)),
        "count": ("n", np.array([255, 0, 7], np.uint8)),
        "flag": ("n", [True, False, True]),
        "bytes": ("n", [b"", b"ab", b"c"]),
        "one": 3,
    },
    {"n": ["a", "", "été"]},
    {"seed": 0, "note": "text"},
)


def test_every_kind_of_value_comes_back(tmp_path):
    store.save(KINDS, tmp_path / "result.nc")
    assert store.load(tmp_path / "result.nc").equals(KINDS)


@pytest.mark.parametrize(
    "values",
    [
        np.array(["a", None, np.nan], object),
        np.array([1, 2, 3], object),
        np.array(["2020", "2021", "NaT"], "M8[s]"),
        np.array([1, 2, 3], "m8[s]"),
    ],
)
def test_a_type_that_the_file_changes_is_no_damage(tmp_path, values):
    store.save(xr.Dataset({"v": ("n", values)}), tmp_path / "result.nc")
    assert store.load(tmp_path / "result.nc").v.size == 3


def test_that_holds_for_files_of_the_first_release_too():
    data = store.load(Path(__file__).parent / "feedback/format_1/gaps.nc")
    assert (data.label.values.tolist(), data.number.values.tolist()) == (["a", ""], [1, 2])


def test_no_flipped_bit_changes_what_loads(tmp_path):
    path = tmp_path / "result.nc"
    store.save(KINDS, path)
    whole = path.read_bytes()
    for content in (KINDS.number.values.tobytes(), KINDS.single.values.tobytes(), "été".encode()):
        damaged = bytearray(whole)
        damaged[whole.index(content) + 2] ^= 1
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"result\.nc is damaged"):
            store.load(path)


def test_a_changed_attribute_is_refused(tmp_path):
    store.save(KINDS, tmp_path / "result.nc")
    with netCDF4.Dataset(tmp_path / "result.nc", "a") as data:
        data.seed = 1
    with pytest.raises(ValueError, match="changed since it was saved: its attributes"):
        store.load(tmp_path / "result.nc")


def test_a_cut_file_does_not_plainly_hold_its_attributes(tmp_path):
    store.save(KINDS.assign_attrs(identity="0123abcd"), path := tmp_path / "result.nc")
    assert store.plainly_holds(path, "0123abcd")
    assert not store.plainly_holds(path, "0123abce")
    path.write_bytes(path.read_bytes()[:-1])
    assert not store.plainly_holds(path, "0123abcd")
