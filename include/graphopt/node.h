/* Looking at a model's graphs, nodes and values. All that these give is lent for as long as the model lives.
 * A function that takes an index gives NULL past the end. docs/ops.md lists each op's operands and
 * attributes.
 */
#ifndef GRAPHOPT_NODE_H
#define GRAPHOPT_NODE_H

#include "graphopt/optimize.h"

typedef struct gopt_graph gopt_graph;
typedef struct gopt_node gopt_node;
typedef struct gopt_value gopt_value;

GOPT_API const gopt_graph *gopt_model_graph(const gopt_model *model);
/* A tensor of the main graph, by any name that gopt_model_fetch() takes; or NULL. */
GOPT_API const gopt_value *gopt_model_find(const gopt_model *model, const char *name);

GOPT_API const gopt_value *gopt_graph_input(const gopt_graph *graph, size_t index);
GOPT_API const gopt_value *gopt_graph_output(const gopt_graph *graph, size_t index);
GOPT_API const char *gopt_graph_output_name(const gopt_graph *graph, size_t index);

/* Producers come before their readers. */
GOPT_API const gopt_node *gopt_graph_first_node(const gopt_graph *graph);
GOPT_API const gopt_node *gopt_node_next(const gopt_node *node);

/* An opaque node's op is the file's name for it, in ONNX after its domain and a dot. */
GOPT_API const char *gopt_node_op(const gopt_node *node);
GOPT_API int gopt_node_is_opaque(const gopt_node *node);
/* False for NULL, and for an opaque node unless the host has described its op. */
GOPT_API int gopt_node_is(const gopt_node *node, const char *op);
GOPT_API const char *gopt_node_name(const gopt_node *node);   /* or else its result's; may be "" */
GOPT_API const char *gopt_node_device(const gopt_node *node); /* "" if it is not placed */
GOPT_API gopt_layout gopt_node_layout(const gopt_node *node); /* GOPT_LAYOUT_KEEP if its op has none */

GOPT_API size_t gopt_node_operand_count(const gopt_node *node);
GOPT_API const gopt_value *gopt_node_operand(const gopt_node *node, size_t index); /* NULL too if absent */
GOPT_API const gopt_value *gopt_node_result(const gopt_node *node, size_t index);
GOPT_API const gopt_node *gopt_node_control(const gopt_node *node, size_t index); /* what must run first */
GOPT_API const gopt_graph *gopt_node_body(const gopt_node *node, size_t index);

/* The names of the attributes that are set. An opaque node has them once the host has described its op. */
GOPT_API const char *gopt_node_attribute(const gopt_node *node, size_t index);
/* These three fall back on the op's default, and then on 0. */
GOPT_API int64_t gopt_node_int(const gopt_node *node, const char *attribute);
GOPT_API double gopt_node_float(const gopt_node *node, const char *attribute);
GOPT_API int gopt_node_has_string(const gopt_node *node, const char *attribute, const char *string);
GOPT_API const char *gopt_node_string(const gopt_node *node, const char *attribute); /* NULL unless set */
/* A number, list or tensor as a tensor; of GOPT_DTYPE_UNKNOWN unless it is set. */
GOPT_API gopt_tensor gopt_node_tensor(const gopt_node *node, const char *attribute);

/* NULL for NULL, and for a constant that the file had as an attribute. */
GOPT_API const gopt_node *gopt_value_producer(const gopt_value *value);
GOPT_API const char *gopt_value_name(const gopt_value *value); /* in TensorFlow, its node's; may be "" */
GOPT_API gopt_type gopt_value_type(const gopt_value *value);
/* Of GOPT_DTYPE_UNKNOWN unless the value is a constant. Its data may be misaligned. */
GOPT_API gopt_tensor gopt_value_constant(const gopt_value *value);
/* Once for each operand that it is, in no particular order. Being an output is not among them. */
GOPT_API const gopt_node *gopt_value_reader(const gopt_value *value, size_t index);
/* Whether anything else reads it, outputs it or knows it by name. */
GOPT_API int gopt_value_is_needed_beyond(const gopt_value *value, const gopt_node *reader);

#endif
