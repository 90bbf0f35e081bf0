import sys

import graphopt
import h5py
import numpy as np
import pytest
from graphopt import parameters

SAMPLE = {
    "z/conv/W": parameters.Parameter(np.arange(6, dtype=np.float32).reshape(2, 3)),
    "a/bn/mean": parameters.Parameter(np.array([0.5], np.float32), need_grad=False),
    "scale": parameters.Parameter(np.array(2, np.float32)),
}


def assert_is_sample(found):
    assert [(name, p.need_grad) for name, p in found.items()] == [(n, p.need_grad) for n, p in SAMPLE.items()]
    for name, parameter in found.items():
        np.testing.assert_array_equal(parameter.value, SAMPLE[name].value, strict=True)


def test_h5_becomes_protobuf_and_back(tmp_path):
    with h5py.File(tmp_path / "theirs.h5", "w") as file:
        for index, (name, parameter) in enumerate(SAMPLE.items()):
            file.create_dataset(name, data=parameter.value).attrs.update(
                index=index, need_grad=parameter.need_grad
            )
    parameters.save(tmp_path / "a.protobuf", parameters.load(tmp_path / "theirs.h5"))
    assert_is_sample(parameters.load(tmp_path / "a.protobuf"))
    parameters.save(tmp_path / "ours.h5", parameters.load(tmp_path / "a.protobuf"))
    assert_is_sample(parameters.load(tmp_path / "ours.h5"))
    with h5py.File(tmp_path / "ours.h5") as file:
        assert dict(file["a"]["bn"]["mean"].attrs) == {"index": 1, "need_grad": False}


def test_a_model_takes_new_values():
    model = b"graphopt 1\nx = Input : f32[1,2]; w = Const(f32[2,1]{1, 2}); y = MatMul(x, w)"
    assert parameters.of_model(model)["w"].value.tolist() == [[1], [2]]
    session = graphopt.Session(parameters.apply(model, {"w": [[10], [20]]}))
    assert session.run({"x": [[1, 1]]})["y"].tolist() == [[30]]


def test_a_failure_loses_nothing(tmp_path, monkeypatch):
    path = tmp_path / "a.h5"
    parameters.save(path, SAMPLE)
    for names in (["a", "a/b"], ["/a"], ["a//b"]):
        with pytest.raises(graphopt.UsageError, match="cannot hold the name"):
            parameters.save(path, dict.fromkeys(names, 1.0))
    with pytest.raises(graphopt.InvalidError, match="cannot write"):
        parameters.save(tmp_path / "absent/a.h5", SAMPLE)
    assert_is_sample(parameters.load(path))
    assert list(tmp_path.iterdir()) == [path]

    with h5py.File(path, "w") as file:
        file["layers/dense/vars/0"] = [1.0]
    with pytest.raises(graphopt.InvalidError, match="no parameter of nnabla's"):
        parameters.load(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(graphopt.InvalidError, match="cannot read"):
        parameters.load(path)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(graphopt.UnsupportedError, match="needs the package h5py"):
        parameters.load(path)
