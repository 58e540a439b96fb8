import json
import os
from contextlib import suppress

import h5py
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from kensan import InputError, load, save
from kensan.fast import JointTopicModel
from kensan.inputs.readers.layouts import Input, TableLayout

KINDS = ["topics", "exact", "inducing"]
NEW_X = [[0.5, 1.0], [20.0, -3.0]]


@pytest.fixture(scope="module")
def saved(fits, tmp_path_factory):
    """Gives a fresh copy of a saved fit, to be spoilt."""
    path = tmp_path_factory.mktemp("models") / "model.nc"
    contents = {}
    for kind, fit in fits.items():
        save(fit, path)
        contents[kind] = path.read_bytes()

    def copy(kind):
        path.write_bytes(contents[kind])
        return path

    return copy


def answers(fit):
    """Takes a fit through its compiled code."""
    if hasattr(fit, "resume"):
        return fit.resume(min(fit.sweeps_done + 5, 100), threads=1).to_arrays()
    return vars(fit.predict_latent(NEW_X))


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_fit_answers_as_the_saved_one(fits, saved, kind):
    np.testing.assert_equal(answers(load(saved(kind))), answers(fits[kind]))


def test_any_vocabulary_survives(corpus, saved):
    loaded = load(saved("topics")).corpus
    assert (loaded.words.vocabulary, loaded.tags.vocabulary) == (
        corpus.words.vocabulary,
        corpus.tags.vocabulary,
    )


def test_xarray_opens_the_file(fits, saved):
    dataset = xr.load_dataset(saved("topics"))
    np.testing.assert_allclose(dataset["phi"].sel(word="猫"), fits["topics"].phi[:, 1], rtol=1e-6)
    assert xr.load_dataset(saved("exact"))["x"].dims == ("observation", "input")


@pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("engine", "zlib"), [("netcdf4", False), ("netcdf4", True), ("h5netcdf", False)])
def test_a_model_that_another_library_saved_again_is_whole(fits, saved, tmp_path, kind, engine, zlib):
    dataset = xr.load_dataset(saved(kind), engine=engine)
    encoding = {name: {"zlib": True} for name, array in dataset.data_vars.items() if zlib and array.ndim}
    dataset.to_netcdf(tmp_path / "again.nc", engine=engine, encoding=encoding)
    np.testing.assert_equal(answers(load(tmp_path / "again.nc")), answers(fits[kind]))


def test_every_checkpoint_continues_to_the_same_draws(corpus, tmp_path):
    model, paths = JointTopicModel(2), []

    def checkpoint(fit):
        paths.append(tmp_path / f"{fit.sweeps_done}.nc")
        save(fit, paths[-1])

    unbroken = model.fit(corpus, 14, burn_in=11, chains=2, checkpoint=checkpoint, checkpoint_seconds=0)
    assert len(paths) == 14
    for path in paths:
        np.testing.assert_equal(load(path).resume().to_arrays(), unbroken.to_arrays())


def test_a_failed_write_leaves_the_old_file(fits, saved, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    path = saved("exact")
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        save(fits["topics"], path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_private_file_stays_private(fits, tmp_path):
    (tmp_path / "model.nc").touch(0o600)
    save(fits["exact"], tmp_path / "model.nc")
    assert (tmp_path / "model.nc").stat().st_mode & 0o777 == 0o600


def test_only_fits_and_their_own_layouts_are_saved(fits, tmp_path):
    with pytest.raises(InputError, match="not a JointTopicModel"):
        save(JointTopicModel(2), tmp_path / "model.nc")
    with pytest.raises(InputError, match=r"has the inputs \['a', 'b'\]"):
        save(fits["exact"], tmp_path / "model.nc", layout=TableLayout((Input("b"), Input("a")), "y"))


def test_foreign_truncated_and_newer_files_are_named(saved, tmp_path):
    (tmp_path / "text").write_text("x,y\n")
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "foreign", engine="h5netcdf")
    (tmp_path / "cut").write_bytes(saved("topics").read_bytes()[:5000])
    with h5py.File(newer := saved("topics"), "r+") as file:
        file.attrs["format_version"] = 3
    for path, message in [
        (tmp_path / "absent", "No such file"),
        (tmp_path / "text", "not a Kensan model"),
        (tmp_path / "foreign", "netCDF file, but not a Kensan model"),
        (tmp_path / "cut", "truncated"),
        (newer, "version 3, from a newer Kensan"),
    ]:
        with pytest.raises(InputError, match=message):
            load(path)


@pytest.mark.parametrize("trick", ["link", "external", "compressed"])
def test_a_model_cannot_point_outside_itself(saved, tmp_path, trick):
    (tmp_path / "other").write_bytes(np.ones(12).tobytes())
    with h5py.File(path := saved("exact"), "r+") as file:
        del file["y"]
        if trick == "link":
            file["y"] = h5py.ExternalLink(tmp_path / "other", "y")
        elif trick == "external":
            file.create_dataset("y", (12,), float, external=tmp_path / "other")
        else:
            file.create_dataset("y", data=np.ones(12), compression="lzf")
    with pytest.raises(InputError, match=r"'y' is (not an array stored in the file|compressed)"):
        load(path)


@given(st.sampled_from(KINDS), st.data())
def test_damaged_bytes_are_refused_or_harmless(fits, saved, kind, data):
    content = bytearray((path := saved(kind)).read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[position:]
    else:
        content[position] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    with suppress(InputError):
        np.testing.assert_equal(answers(load(path)), answers(fits[kind]))


ODD = st.sampled_from([-1, 0, 1, 3, 70_000, 2**31, 2**62, 0.5, 1e300, np.nan, "x", True, None, [], {}])


def spoil_json(value, data):
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = spoil_json(value[key], data)
        return value
    return data.draw(ODD)


@settings(max_examples=200)
@given(st.sampled_from(KINDS), st.data())
def test_altered_contents_never_reach_compiled_code_unchecked(saved, kind, data):
    with h5py.File(path := saved(kind), "r+") as file:
        name = data.draw(st.sampled_from(["settings", "layout"]) | st.sampled_from(sorted(file)))
        if name in file.attrs:
            file.attrs[name] = json.dumps(spoil_json(json.loads(file.attrs[name]), data))
        else:
            array, value = np.asarray(file[name][()]), data.draw(ODD)
            del file[name]
            if isinstance(value, int | float) and array.size and array.dtype != object:
                array = array.astype(type(value))
                array.flat[data.draw(st.integers(0, array.size - 1))] = value
                file[name] = array
            elif value is not None:
                file[name] = array[1:] if array.ndim and array.dtype != object else "x"
    with suppress(InputError):
        results = answers(load(path))
        assert np.isfinite(results["traces" if kind == "topics" else "variance"]).all()
