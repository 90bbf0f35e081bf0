"""Exports the benchmark's models, with random weights, into a folder. Those that are there already are kept.

NAME.pb is a frozen Keras model, NAME.plain.onnx its conversion with tf2onnx's optimizers off,
NAME.tf2onnx.onnx the same with them on, and NAME.torch.onnx a torchvision model.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

KERAS = {
    "resnet50": "ResNet50",
    "mobilenet_v2": "MobileNetV2",
    "efficientnet_b0": "EfficientNetB0",
    "inception_v3": "InceptionV3",
}
TORCH = [
    "resnet50",
    "mobilenet_v2",
    "efficientnet_b0",
    "convnext_tiny",
    "lraspp_mobilenet_v3_large",
    "vit_b_16",
]
SIZE = 224


def keras_model(class_name: str) -> Any:
    import keras

    keras.utils.set_random_seed(0)
    network = getattr(keras.applications, class_name)
    model = network(weights=None, input_shape=(SIZE, SIZE, 3), classifier_activation=None)
    # Fresh biases and statistics are all 0 or 1, which an optimizer would merge or drop.
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign(weight + rng.uniform(0.01, 0.1, weight.shape).astype(np.float32))
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(rng.standard_normal((2, SIZE, SIZE, 3), np.float32), training=True)
    return model


def frozen_keras(name: str) -> Any:
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    model = keras_model(KERAS[name])
    function = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec((None, SIZE, SIZE, 3)))
    return convert_variables_to_constants_v2(function).graph.as_graph_def()


def export_keras(name: str, folder: Path) -> None:
    import onnx
    import tensorflow as tf
    from tf2onnx import optimizer, tfonnx

    graph_def = frozen_keras(name)
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
        converted = tfonnx.process_tf_graph(graph, opset=15, input_names=["x:0"], output_names=["Identity:0"])
    onnx.save(converted.make_model(name), folder / f"{name}.plain.onnx")
    onnx.save(optimizer.optimize_graph(converted).make_model(name), folder / f"{name}.tf2onnx.onnx")
    (folder / f"{name}.pb").write_bytes(graph_def.SerializeToString())


def torch_model(name: str) -> Any:
    import torch
    import torchvision

    torch.manual_seed(0)
    model = torchvision.models.get_model(name, **({"weights_backbone": None} if "lraspp" in name else {}))
    images = torch.randn(2, 3, SIZE, SIZE)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim == 1 or not parameter.any():
                parameter += torch.empty_like(parameter).uniform_(0.01, 0.1)
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        model.train()(images)
    return model.eval()


def export_torch(name: str, path: Path) -> None:
    import torch

    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "N"}}, "opset_version": 17, "dynamo": False}
    torch.onnx.export(torch_model(name), (torch.zeros(2, 3, SIZE, SIZE),), str(path), **options)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in TORCH:
        if not (path := folder / f"{name}.torch.onnx").exists():
            export_torch(name, path)
    for name in KERAS:
        if not (folder / f"{name}.pb").exists():
            export_keras(name, folder)


if __name__ == "__main__":
    main()
