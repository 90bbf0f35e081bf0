/* Questions about ONNX's records, and its tensors and types in the IR's terms. */
#ifndef FORMATS_ONNX_RECORDS_H
#define FORMATS_ONNX_RECORDS_H

#include "formats/onnx/onnx.pb-c.h"
#include "formats/protobuf/message.h"
#include "graph/ir.h"

#include <string.h>

/* What an attribute holds. */
enum {
    HOLDS_FLOAT = 1,
    HOLDS_INT,
    HOLDS_STRING,
    HOLDS_TENSOR,
    HOLDS_GRAPH,
    HOLDS_FLOATS,
    HOLDS_INTS,
    HOLDS_STRINGS
};

enum {
    OVERRIDABLE_IR_VERSION =
        4,            /* before it, every initializer is listed as an input and is still a constant */
    LOOP_CONTROLS = 2 /* the turn and the condition, which come before the states */
};

/* ONNX has no StopGradient, so an Identity that is one has this as its doc string. */
#define STOPS_GRADIENT "StopGradient"

#define NEW_RECORD(arena, name) message_new(&onnx__##name##__descriptor, arena)
#define RECORD_IS(record, name)                                                                              \
    ((record) && ((const ProtobufCMessage *)(record))->descriptor == &onnx__##name##__descriptor)

/* Makes a LIST the content of a repeated field. */
#define SET_REPEATED(record, field, list) ((record)->field = (list).at, (record)->n_##field = (list).count)

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

static inline bool same_text(const char *a, const char *b)
{
    return strcmp(or_empty(a), or_empty(b)) == 0;
}

/* records.c */
bool domain_is_standard(const char *domain);
int imported_opset(Onnx__Import *const *imports, size_t count); /* of the standard domain; 0 without one */
Onnx__Attribute *record_attribute(const Onnx__Node *record, const char *name); /* NULL if either is absent */
Onnx__Attribute *record_new_attribute(Arena *arena, const char *name, int kind);
void record_set_attribute(Onnx__Node *record, Onnx__Attribute *attribute, Arena *arena); /* its only one */
const char *function_key(Arena *arena, const char *domain, const char *name, const char *overload);

/* The graphs in an attribute: its one, or its list. */
size_t attribute_graph_count(const Onnx__Attribute *attribute);
Onnx__Graph *attribute_graph(const Onnx__Attribute *attribute, size_t index);

/* tensors.c */
DType dtype_of_element(int64_t element);
int element_of_dtype(DType dtype); /* 0 if it has none */
Type type_of_dims(DType dtype, const int64_t *dims, size_t count);
Type type_of_record(const Onnx__Type *record, Symbols *symbols); /* without `symbols`, they are unknown */

/* Sets `out` to NULL for a valid tensor that the IR cannot hold. Shares the record's data where it can. */
Status tensor_of_record(const Tensor **out, const Onnx__Tensor *record, Arena *arena, Error *err);

const Tensor *attribute_floats(const Onnx__Attribute *attribute, Arena *arena);

/* Shares the tensor's data. `like`, if there is one, gives the doc string and metadata. */
Onnx__Tensor *record_of_tensor(const Tensor *tensor, const Onnx__Tensor *like, Arena *arena);

#endif
