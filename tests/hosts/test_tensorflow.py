"""Real TensorFlow, with the plug-in and without it."""

import os
import shutil
import subprocess
import sys

import graphopt
import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.client.pywrap_tf_session import TF_LoadPluggableDeviceLibrary
from tensorflow.python.eager import context
from tensorflow.python.grappler import tf_optimizer

v1 = tf.compat.v1
TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)
IMAGES = np.random.default_rng(0).standard_normal((4, 3, 8, 8), np.float32)


@pytest.fixture(autouse=True)
def plugin(monkeypatch, capfd):
    """A graph that the plug-in hands back would give the right numbers too, so no test may have one."""
    graphopt.tensorflow.enable()
    monkeypatch.setenv("GRAPHOPT_TF_LOG", "1")
    yield
    assert "stays as it was" not in capfd.readouterr().err


def wrapped(layer, x):
    return keras.layers.Permute(TO_NCHW[1:])(layer(keras.layers.Permute(TO_NHWC[1:])(x)))


def keras_model():
    """Channels first, as a converter from PyTorch leaves it."""
    keras.utils.set_random_seed(1)
    layers = keras.layers
    images = keras.Input(IMAGES.shape[1:])
    x = layers.ReLU()(wrapped(layers.Conv2D(8, 3, padding="same"), images))
    y = wrapped(layers.BatchNormalization(), wrapped(layers.Conv2D(8, 3, padding="same"), x))
    x = wrapped(layers.MaxPool2D(), x + layers.Activation("tanh")(y))
    x = layers.Activation("swish")(wrapped(layers.Conv2D(4, 1), x))
    return keras.Model(images, layers.Dense(5)(layers.Flatten()(x)))


def transposes_in(graphs):
    return {n.name for graph in graphs for n in graph.node if n.op in ("Transpose", "_MklTranspose")}


def run_session(on, fetches, feeds):
    """The results, and the transposes in the cost graph that TensorFlow measured."""
    config = v1.ConfigProto(device_count={"CPU": 2}, graph_options={"build_cost_model": 1})
    config.graph_options.rewrite_options.use_plugin_optimizers = "ON" if on else "OFF"
    options, metadata = v1.RunOptions(output_partition_graphs=True), v1.RunMetadata()
    with v1.Session(config=config) as session:
        session.run(v1.global_variables_initializer())
        results = session.run(fetches, feeds, options, metadata)
        results = [results, session.run(v1.global_variables())]
    measured = {node.name for node in metadata.cost_graph.node}
    return results, len(measured & transposes_in(metadata.partition_graphs))


def run_function(on, function, *arguments):
    """The results, and the transposes in the graphs that ran. Eager execution builds no cost graph."""
    tf.config.optimizer.set_experimental_options({"use_plugin_optimizers": on})
    context.enable_run_metadata()
    try:
        results = function(*arguments)
        functions = context.export_run_metadata().function_graphs
    finally:
        context.disable_run_metadata()
    return results, len(transposes_in(functions[-1].partition_graphs))


def compare(run):
    """Checks the numbers, and gives the transposes without the plug-in and with it."""
    (expected, before), (actual, after) = run(False), run(True)
    for a, e in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        if e is not None:
            np.testing.assert_allclose(a, e, rtol=1e-5, atol=1e-6)
    print(f"transposes: {before} without the plug-in, {after} with it")
    return before, after


@pytest.mark.parametrize("batch", [4, None])
def test_keras_model_in_a_function(batch):
    model, signature = keras_model(), [tf.TensorSpec((batch, *IMAGES.shape[1:]))]
    before, after = compare(lambda on: run_function(on, tf.function(lambda x: model(x), signature), IMAGES))
    assert before > after == 2


def test_training_step_in_a_function():
    def run(on):
        model, optimizer = keras_model(), keras.optimizers.SGD(0.1, momentum=0.9)
        optimizer.build(model.trainable_variables)

        @tf.function(input_signature=[tf.TensorSpec((None, *IMAGES.shape[1:]))], autograph=False)
        def step(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(model(x, training=True) ** 2)
            optimizer.apply(tape.gradient(loss, model.trainable_variables))
            return loss

        first, transposes = run_function(on, step, IMAGES)
        second = step(IMAGES)
        assert second < first
        return [first, second, model.get_weights()], transposes

    before, after = compare(run)
    assert before > after == 3


@pytest.mark.parametrize("training", [False, True])
def test_keras_model_in_a_session(training):
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, (None, *IMAGES.shape[1:]))
        model = keras_model()
        fetches = [model(x, training=training)]
        if training:
            loss = tf.reduce_mean(fetches[0] ** 2)
            weights = [weight.value for weight in model.trainable_variables]
            fetches += [loss, v1.train.MomentumOptimizer(0.1, 0.9).minimize(loss, var_list=weights)]
        before, after = compare(lambda on: run_session(on, fetches, {x: IMAGES}))
    assert before > after == (3 if training else 2)


def sandwich(x, function=tf.nn.softplus):
    return tf.transpose(tf.sin(function(tf.transpose(x, TO_NHWC))) + 1, TO_NCHW)


def test_fed_and_fetched_nodes_are_preserved():
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, (None, 3, 8, 8))
        order, scale = tf.constant(TO_NHWC), tf.constant(1.0)
        turned = tf.transpose(x, order)
        middle = tf.nn.softplus(turned) * scale
        y = sandwich(tf.transpose(tf.sin(middle), TO_NCHW))
        other = IMAGES.transpose(TO_NHWC)[:2] + 1
        assert compare(lambda on: run_session(on, y, {x: IMAGES}))[1] == 0
        compare(lambda on: run_session(on, [y, middle], {x: IMAGES}))
        compare(lambda on: run_session(on, [y, turned], {turned: other}))
        compare(lambda on: run_session(on, [y, x + 1], {x: IMAGES, middle: other}))
        compare(lambda on: run_session(on, y, {x: IMAGES, scale: 3}))
        compare(lambda on: run_session(on, y, {x: IMAGES, order: (0, 3, 2, 1)}))


def test_a_graph_on_two_devices():
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, IMAGES.shape)
        with tf.device("/CPU:1"):
            y = sandwich(x)
        z = sandwich(y)
        assert compare(lambda on: run_session(on, z, {x: IMAGES}))[1] == 0


def test_calls_loops_and_effects_survive():
    def run(on):
        calls = tf.Variable(0)

        @tf.function(experimental_attributes={"_noinline": True}, autograph=False)
        def count():
            calls.assign_add(1)

        @tf.function(experimental_attributes={"_noinline": True}, autograph=False)
        def apart(x):
            return sandwich(x)

        @tf.function(autograph=False)
        def outer(x, turns):
            count()
            _, x = tf.while_loop(lambda i, _: i < turns, lambda i, x: (i + 1, sandwich(x)), (0, x))
            return tf.cond(turns > 1, lambda: sandwich(apart(x)), lambda: x)

        y, transposes = run_function(on, outer, IMAGES, tf.constant(3))
        assert calls.numpy() == 1
        return [y, outer(IMAGES, tf.constant(0))], transposes

    before, after = compare(run)
    assert before > after


def test_placement_decides_which_layouts_an_op_may_take():
    TF_LoadPluggableDeviceLibrary(str(graphopt.tensorflow.plugin_folder() / "gpu.so"))

    def optimized_for(device):
        with tf.Graph().as_default() as graph, tf.device(device):
            x = v1.placeholder(tf.float32, IMAGES.shape)
            y = sandwich(x, lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"))
            graph.add_to_collection("train_op", y)
            config = v1.ConfigProto()
            config.graph_options.rewrite_options.layout_optimizer = "OFF"
            result = tf_optimizer.OptimizeGraph(config, v1.train.export_meta_graph())
        assert {node.device for node in result.node} == {device}
        return [n.attr["data_format"].s for n in result.node if n.op == "MaxPool"], len(
            transposes_in([result])
        )

    assert optimized_for("/device:GPU:0") == ([b"NCHW"], 0)
    assert optimized_for("/device:CPU:0") == ([b"NHWC"], 2)


def test_an_error_leaves_tensorflows_own_graph(monkeypatch, capfd):
    monkeypatch.setenv("GRAPHOPT_TF_PASSES", "nonsense")
    assert compare(lambda on: run_function(on, tf.function(lambda x: sandwich(x)), IMAGES)) == (2, 2)
    assert "stays as it was: there is no pass 'nonsense'" in capfd.readouterr().err


def test_enabling_it_again_is_harmless(tmp_path):
    original = graphopt.tensorflow.plugin_folder() / "cpu.so"
    (tmp_path / "link.so").symlink_to(original)
    shutil.copy(original, tmp_path / "copy.so")
    for name in ("link.so", "copy.so"):
        TF_LoadPluggableDeviceLibrary(str(tmp_path / name))
    graphopt.tensorflow.enable()
    assert compare(lambda on: run_function(on, tf.function(lambda x: sandwich(x)), IMAGES)) == (2, 0)


def test_an_unchanged_program_loads_it_from_the_environment():
    program = """import tensorflow as tf
f = tf.function(lambda x: tf.transpose(tf.sin(tf.transpose(x) + 1) * 3), autograph=False)
f(tf.ones((2, 3)))"""
    environment = os.environ | {"TF_PLUGGABLE_DEVICE_LIBRARY_PATH": str(graphopt.tensorflow.plugin_folder())}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "2 -> 0 transposes" in done.stderr, done.stderr


def test_a_graph_def_comes_back_as_one():
    with tf.Graph().as_default() as graph:
        y = tf.identity(sandwich(v1.placeholder(tf.float32, IMAGES.shape, "x")), "y")
        (expected, _), _ = run_session(False, y, {"x:0": IMAGES})
    optimized = graphopt.optimize(graph.as_graph_def(), fetch="y")
    assert isinstance(optimized, v1.GraphDef) and not transposes_in([optimized])
    actual = graphopt.Session(optimized, fetch="y").run({"x:0": IMAGES})["y"]
    np.testing.assert_allclose(actual, expected, rtol=1e-5)
