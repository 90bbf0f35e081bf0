"""graphopt's passes inside TensorFlow."""

import os
from pathlib import Path

from ._library import LIBRARIES, library
from ._model import Names, listed

__all__ = ["enable", "plugin_folder"]


def plugin_folder() -> Path:
    """What TF_PLUGGABLE_DEVICE_LIBRARY_PATH should name, to enable the plug-in in an unchanged program."""
    return LIBRARIES / f"graphopt-{library.gopt_version().decode()}" / "tensorflow"


def enable(*, passes: Names | None = None, log: bool | None = None) -> None:
    """Has TensorFlow run the passes on each graph that it has not run yet. A second call is harmless.

    `passes` and `log` set GRAPHOPT_TF_PASSES and GRAPHOPT_TF_LOG.
    """
    import tensorflow as tf

    # load_pluggable_device_library() would also forget the program's visible devices and memory growth.
    from tensorflow.python.client.pywrap_tf_session import TF_LoadPluggableDeviceLibrary

    if passes is not None:
        os.environ["GRAPHOPT_TF_PASSES"] = ",".join(listed(passes)) or "none"
    if log is not None:
        os.environ["GRAPHOPT_TF_LOG"] = "1" if log else ""
    for device in ["cpu", "gpu"] if tf.test.is_built_with_gpu_support() else ["cpu"]:
        # TensorFlow aborts on a file that it cannot find.
        TF_LoadPluggableDeviceLibrary(str((plugin_folder() / f"{device}.so").resolve(strict=True)))
