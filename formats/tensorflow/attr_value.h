/* The attributes of a NodeDef or a FunctionDef, and the tensors in them. */
#ifndef FORMATS_TENSORFLOW_ATTR_VALUE_H
#define FORMATS_TENSORFLOW_ATTR_VALUE_H

#include "formats/protobuf/message.h"
#include "formats/tensorflow/graphdef.h"

#define TF_NEW(arena, Message, message) ((Tf__##Message *)message_new(&tf__##message##__descriptor, arena))

/* An `attr` field of any message. */
typedef struct {
    Tf__AttrEntry ***entries;
    size_t *count;
} AttrMap;

#define ATTRS_OF(message) ((AttrMap){&(message)->attr, &(message)->n_attr})

/* NULL if absent. Of two entries with one key the last counts, as in any protobuf map. */
const Tf__AttrValue *tf_find(Tf__AttrEntry *const *entries, size_t count, const char *name);

#define TF_ATTR(message, name) tf_find((message)->attr, (message)->n_attr, name)
#define TF_HOLDS(value, KIND) ((value) && (value)->value_case == TF__ATTR_VALUE__VALUE_##KIND)

const Tf__ListValue *tf_list(const Tf__AttrValue *value);        /* an empty one unless it holds a list */
const char *tf_string(const Tf__AttrValue *value, Arena *arena); /* NULL unless it holds one */

/* Both leave the old array as it was, since a record may share it. */
void tf_set(AttrMap map, const char *name, const Tf__AttrValue *value, Arena *arena);
void tf_drop(AttrMap map, const char *name, Arena *arena);

Tf__AttrValue *tf_value_int(int64_t number, Arena *arena);
Tf__AttrValue *tf_value_bool(bool flag, Arena *arena);
Tf__AttrValue *tf_value_float(double number, Arena *arena);
Tf__AttrValue *tf_value_string(const char *text, Arena *arena);
Tf__AttrValue *tf_value_type(Tf__DataType type, Arena *arena);
Tf__AttrValue *tf_value_shape(const Type *type, Arena *arena);
Tf__AttrValue *tf_value_tensor(const Tensor *tensor, Arena *arena);
Tf__AttrValue *tf_value_list(Arena *arena); /* empty */
Tf__AttrValue *tf_value_ints(const int64_t *numbers, int count, Arena *arena);

/* types.c. Gives NULL for a tensor that the IR cannot hold, or whose repeated last element would take more
 * than the `room` that is left, in bytes. */
Status tensor_from_proto(const Tensor **out, const Tf__TensorProto *proto, int64_t *room, Arena *arena,
                         Error *err);
Tf__TensorProto *proto_of_tensor(const Tensor *tensor, Arena *arena);

#endif
