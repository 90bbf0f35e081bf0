/* ONNX files from protobuf text in the terms of formats/onnx/onnx.proto, and outlines of those that are
 * written. */
#ifndef TESTS_SUPPORT_ONNX_TEXT_H
#define TESTS_SUPPORT_ONNX_TEXT_H

#include "support/testing.h"

#include "formats/formats.h"

#define SIZE(number) "sizes { number: " #number " }"
#define SYMBOL(name) "sizes { symbol: '" name "' }"
#define TYPED(name, element, sizes)                                                                          \
    "{ name: '" name "' type { array { element: " #element " shape { " sizes " } } } }"
#define F32(name, sizes) TYPED(name, 1, sizes)
#define NODE(outputs, type, inputs, rest)                                                                    \
    "nodes { outputs: [" outputs "] type: '" type "' inputs: [" inputs "] " rest " }"
#define WITH_INT(name, value) "attributes { name: '" name "' kind: 2 integer: " #value " }"
#define WITH_FLOAT(name, value) "attributes { name: '" name "' kind: 1 real: " #value " }"
#define WITH_WORD(name, word) "attributes { name: '" name "' kind: 3 string: '" word "' }"
#define WITH_INTS(name, ...) "attributes { name: '" name "' kind: 7 integers: [" #__VA_ARGS__ "] }"
#define WITH_GRAPH(name, graph) "attributes { name: '" name "' kind: 5 graph { name: 'g' " graph " } }"
#define MODEL(ir_version, opset, graph)                                                                      \
    "ir_version: " #ir_version " imports { version: " #opset " } graph { name: 'g' " graph " }"

const char *onnx_file(const char *name, const char *text); /* gives its path */
Model *onnx_load(const char *path);                        /* checked and kept */
Model *onnx_model(const char *text);

/* Settles and writes the model, and outlines the file: "(x:1[N,3]) w; y = Add(x, w); -> y:1[N,3]" has an
 * input, an initializer, a node and an output. A value's type is its ONNX element type and its shape. */
const char *onnx_outline(Model *model);

#endif
