import gc
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graphopt
import ml_dtypes
import numpy as np
import onnx
import onnx.reference
import pytest

ROOT = Path(__file__).resolve().parents[2]
RESIDUAL = ROOT / "examples/residual.onnx"


def text_model(text):
    return graphopt.Model(f"graphopt 1\n{text}".encode())


def random_inputs(model, seed=0):
    random = np.random.default_rng(seed)
    shapes = {i.name: [d.dim_value or 1 for d in i.type.tensor_type.shape.dim] for i in model.graph.input}
    return {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def test_transposes_are_counted_in_three_lines():
    model = onnx.load(RESIDUAL)
    optimized = graphopt.optimize(model)
    assert (graphopt.summarize(model).transposes, graphopt.summarize(optimized).transposes) == (14, 1)


def test_each_form_comes_back_as_it_went_in(tmp_path):
    source = tmp_path / "mödel.onnx"
    source.write_bytes(RESIDUAL.read_bytes())
    expected = graphopt.optimize(source.read_bytes())
    assert graphopt.summarize(expected).transposes == 1
    assert graphopt.optimize(source) == tmp_path / "mödel_optimized.onnx"
    assert graphopt.optimize(str(source), tmp_path / "b.onnx") == str(tmp_path / "b.onnx")
    assert (tmp_path / "mödel_optimized.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes() == expected
    assert graphopt.optimize(onnx.load(source)) == onnx.load_from_string(expected)
    assert graphopt.optimize(graphopt.Model(source)).to_bytes() == expected
    assert source.read_bytes() == RESIDUAL.read_bytes()
    onnx.checker.check_model(expected, full_check=True)


def test_a_saved_model_gives_a_folder(tmp_path):
    result = graphopt.optimize(ROOT / "tests/data/containers/saved_model", tmp_path / "out")
    assert (result / "variables").is_dir()


def test_options_reach_the_passes():
    model = graphopt.Model(RESIDUAL)
    name = next(iter(graphopt.summarize(model).inputs))

    def transposes(**options):
        return graphopt.summarize(graphopt.optimize(model, **options)).transposes

    assert transposes(passes=[]) == transposes(passes="none") == 14
    assert transposes(input_layout="nchw") == transposes(input_layout={name: "best"}) == 0
    assert graphopt.summarize(graphopt.optimize(model, opset=21)).opset == 21
    open_batch = text_model("x = Input : f32[N,2]; y = Relu(x)")
    frozen = graphopt.optimize(open_batch, inputs={"x": [[1, 2]] * 3}, freeze_shapes=True)
    assert graphopt.summarize(frozen).outputs == {"y": "f32[3,2]"}


def test_errors_are_exceptions(tmp_path):
    with pytest.raises(graphopt.InvalidError, match="absent.onnx: cannot read"):
        graphopt.optimize(tmp_path / "absent.onnx")
    with pytest.raises(graphopt.InvalidError, match="truncated"):
        graphopt.optimize(RESIDUAL.read_bytes()[:500])
    with pytest.raises(graphopt.UsageError, match="no tensor 'nothing'"):
        graphopt.optimize(RESIDUAL, tmp_path / "out.onnx", fetch="nothing")
    with pytest.raises(graphopt.UsageError, match="no layout 'NCHW'"):
        graphopt.optimize(RESIDUAL, tmp_path / "out.onnx", layout="NCHW")
    with pytest.raises(graphopt.UsageError, match="NUL"):
        graphopt.Model(f"{RESIDUAL}\0.bak")
    with pytest.raises(TypeError, match="not int"):
        graphopt.optimize(3)
    assert not list(tmp_path.iterdir())


def test_verification_raises_or_warns():
    relu = text_model("x = Input : f32[8]; y = Relu(x)")
    assert graphopt.verify(relu, relu).coverage == "full"
    with pytest.raises(graphopt.MismatchError):
        graphopt.verify(relu, text_model("x = Input : f32[8]; y = Abs(x)"))
    unknown = text_model("x = Input : f32[8]; a = Neg(x); b = Neg(a); y = Opaque(b) kind=Mystery : f32[8]")
    with pytest.warns(graphopt.VerificationWarning, match="Mystery"):
        graphopt.optimize(unknown)
    with pytest.raises(graphopt.UnsupportedError, match="Mystery"):
        graphopt.Session(unknown).run({"x": [0] * 8})


@pytest.mark.parametrize("options", [{}, {"backend": "reference", "optimize": False}])
def test_a_session_agrees_with_onnx(options):
    model = onnx.load(RESIDUAL)
    session = graphopt.Session(model, **options)
    gc.collect()
    first, second = random_inputs(model, 1), random_inputs(model, 2)
    (result,), _ = session.run(first).values(), session.run(second)
    (expected,) = onnx.reference.ReferenceEvaluator(model).run(None, first)
    np.testing.assert_allclose(result, expected, atol=1e-5 * np.abs(expected).max())


def test_any_array_serves_as_an_input():
    session = graphopt.Session(text_model("x = Input : f32[N,M]; y = Neg(x)"))
    square = np.arange(12, dtype=np.float32).reshape(3, 4)
    misaligned = np.frombuffer(b"\0" + square.tobytes(), np.float32, offset=1).reshape(3, 4)
    for x in [square.T, square[::-1, ::2], square.astype(">f4"), misaligned, square[:0], [[1, 2]]]:
        np.testing.assert_array_equal(session.run({"x": x})["y"], -np.array(x, np.float32), strict=True)
    with pytest.raises(graphopt.UsageError, match="f64"):
        session.run({"x": square.astype(np.float64)})
    with pytest.raises(graphopt.UsageError, match="'x'"):
        session.run({})


@pytest.mark.parametrize(
    "name, dtype",
    [("bool", bool), ("i8", np.int8), ("u64", np.uint64), ("bf16", ml_dtypes.bfloat16), ("c128", complex)],
)
def test_element_types_and_scalars(name, dtype):
    session = graphopt.Session(text_model(f"x = Input : {name}[]; y = Identity(x)"))
    np.testing.assert_array_equal(session.run({"x": 1})["y"], np.ones((), dtype), strict=True)


def test_a_number_that_does_not_fit_is_refused():
    with pytest.raises(graphopt.UsageError, match="cannot hold"):
        graphopt.Session(text_model("x = Input : i8[]; y = Neg(x)")).run({"x": 300})


def test_a_session_keeps_to_its_memory_limit():
    session = graphopt.Session(text_model("x = Input : f32[N]; y = Neg(x)"), memory_limit=1 << 20)
    assert session.run({"x": [1]})["y"] == [-1]
    with pytest.raises(MemoryError, match="memory limit"):
        session.run({"x": np.ones(1 << 20, np.float32)})


def test_a_saved_model_named_by_its_graph_is_written_beside_its_folder(tmp_path):
    shutil.copytree(ROOT / "tests/data/containers/saved_model", tmp_path / "net")
    assert graphopt.optimize(tmp_path / "net/saved_model.pb", verify=False) == tmp_path / "net_optimized"
    assert (tmp_path / "net_optimized/variables").is_dir()


def test_threads_may_share_a_session():
    session = graphopt.Session(text_model("x = Input : i32[N]; y = Neg(x)"), threads=1)
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(
            lambda n: session.run({"x": np.ones(n, np.int32)})["y"].sum(), range(0, 200_000, 1000)
        )
    assert list(sums) == list(range(0, -200_000, -1000))


def test_the_command(tmp_path):
    command = [sys.executable, "-m", "graphopt"]
    done = subprocess.run([*command, RESIDUAL, "-o", tmp_path / "a.onnx", "--json"], capture_output=True)
    assert json.loads(done.stdout)["after"]["transposes"] == 1
    assert subprocess.run([*command, tmp_path / "absent.onnx"], capture_output=True).returncode == 3


def test_the_manual(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
