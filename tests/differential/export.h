/* Handing random graphs to oracles.py. */
#ifndef TESTS_DIFFERENTIAL_EXPORT_H
#define TESTS_DIFFERENTIAL_EXPORT_H

#include <stdint.h>

/* Prints a line of JSON for each of `count` ONNX and TensorFlow graphs from that seed on: its file before and
 * after the passes, its inputs, and what the reference kernels give. */
void export_graphs(uint64_t first, uint64_t count);

#endif
