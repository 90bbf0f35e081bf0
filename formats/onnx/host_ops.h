/* The attributes of an op that the host has described: numbers, strings and lists of numbers. */
#ifndef FORMATS_ONNX_HOST_OPS_H
#define FORMATS_ONNX_HOST_OPS_H

#include "formats/onnx/writer.h"

void onnx_read_attributes(Node *node);

/* Brings a copy of the node's record, or a blank one, up to date. What has not changed stays as it was. */
void onnx_write_attributes(Writer *writer, const Node *node, Onnx__Node *record);

#endif
