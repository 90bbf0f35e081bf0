/* The attributes of an op that the host has described: numbers, strings, element types and lists of numbers.
 */
#ifndef FORMATS_TENSORFLOW_HOST_OPS_H
#define FORMATS_TENSORFLOW_HOST_OPS_H

#include "formats/tensorflow/attr_value.h"

void tf_read_host_attributes(Node *node);

/* Brings a copy of the node's record, or a blank one, up to date. What has not changed stays as it was. */
void tf_write_host_attributes(const Node *node, Tf__NodeDef *def, Arena *arena);

#endif
