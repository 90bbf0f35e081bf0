"""Writes residual.onnx: a small residual network from Keras, through tf2onnx with its optimizers off.

So every convolution and pool sits between two transposes. The weights are random.
Needs tensorflow and tf2onnx.
"""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tf2onnx import convert, optimizer


def convolve(x: Any, channels: int, size: int, stride: int = 1) -> Any:
    x = keras.layers.Conv2D(channels, size, stride, padding="same", use_bias=False)(x)
    random = keras.initializers.RandomNormal
    return keras.layers.BatchNormalization(beta_initializer=random(0, 0.1), gamma_initializer=random(1, 0.1))(
        x
    )


def residual_block(x: Any, channels: int, stride: int) -> Any:
    shortcut = x if stride == 1 else convolve(x, channels, 1, stride)
    x = keras.layers.ReLU()(convolve(x, channels, 3, stride))
    return keras.layers.ReLU()(convolve(x, channels, 3) + shortcut)


def network() -> Any:
    image = keras.Input((128, 128, 3), name="image")
    x = keras.layers.MaxPooling2D()(keras.layers.ReLU()(convolve(image, 16, 3)))
    x = residual_block(residual_block(x, 16, 1), 32, 2)
    x = keras.layers.GlobalAveragePooling2D()(x)
    return keras.Model(image, keras.layers.Dense(10, activation="softmax")(x), name="residual")


def main() -> None:
    keras.utils.set_random_seed(0)
    model = network()
    signature = [tf.TensorSpec((1, 128, 128, 3), tf.float32, name="image")]
    function = tf.function(lambda image: {"classes": model(image)}, input_signature=signature)
    # from_function() takes no list of optimizers, and an empty default turns them all off.
    optimizer._optimizers.clear()
    path = Path(__file__).with_name("residual.onnx")
    convert.from_function(function, signature, opset=17, output_path=str(path))


if __name__ == "__main__":
    main()
