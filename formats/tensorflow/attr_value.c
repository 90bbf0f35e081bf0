#include "formats/tensorflow/attr_value.h"

#include <string.h>

const Tf__AttrValue *tf_find(Tf__AttrEntry *const *entries, size_t count, const char *name)
{
    while (count--)
        if (strcmp(entries[count]->key, name) == 0)
            return entries[count]->value;
    return NULL;
}

const Tf__ListValue *tf_list(const Tf__AttrValue *value)
{
    static const Tf__ListValue empty = TF__LIST_VALUE__INIT;
    return TF_HOLDS(value, LIST) ? value->list : &empty;
}

const char *tf_string(const Tf__AttrValue *value, Arena *arena)
{
    if (!TF_HOLDS(value, S))
        return NULL;
    return value->s.len ? arena_string(arena, (const char *)value->s.data, value->s.len) : "";
}

/* Puts `entry` in the place of those called `name`, or last; a NULL one nowhere. */
static void replace_entry(AttrMap map, const char *name, Tf__AttrEntry *entry, Arena *arena)
{
    Tf__AttrEntry **entries = NEW_ARRAY(arena, Tf__AttrEntry *, *map.count + 1);
    size_t count = 0;
    for (size_t i = 0; i <= *map.count; i++) {
        if (i < *map.count && strcmp((*map.entries)[i]->key, name) != 0) {
            entries[count++] = (*map.entries)[i];
        } else if (entry) {
            entries[count++] = entry;
            entry = NULL;
        }
    }
    *map.entries = entries;
    *map.count = count;
}

void tf_set(AttrMap map, const char *name, const Tf__AttrValue *value, Arena *arena)
{
    Tf__AttrEntry *entry = TF_NEW(arena, AttrEntry, attr_entry);
    entry->key = arena_string(arena, name, strlen(name));
    entry->value = (Tf__AttrValue *)value;
    replace_entry(map, name, entry, arena);
}

void tf_drop(AttrMap map, const char *name, Arena *arena)
{
    replace_entry(map, name, NULL, arena);
}

#define RETURN_VALUE(KIND, field, content)                                                                   \
    Tf__AttrValue *value = TF_NEW(arena, AttrValue, attr_value);                                             \
    value->value_case = TF__ATTR_VALUE__VALUE_##KIND;                                                        \
    value->field = content;                                                                                  \
    return value

Tf__AttrValue *tf_value_int(int64_t number, Arena *arena)
{
    RETURN_VALUE(I, i, number);
}

Tf__AttrValue *tf_value_bool(bool flag, Arena *arena)
{
    RETURN_VALUE(B, b, flag);
}

Tf__AttrValue *tf_value_float(double number, Arena *arena)
{
    RETURN_VALUE(F, f, (float)number);
}

Tf__AttrValue *tf_value_string(const char *text, Arena *arena)
{
    RETURN_VALUE(S, s, ((ProtobufCBinaryData){strlen(text), (uint8_t *)text}));
}

Tf__AttrValue *tf_value_type(Tf__DataType type, Arena *arena)
{
    RETURN_VALUE(TYPE, type, type);
}

Tf__AttrValue *tf_value_shape(const Type *type, Arena *arena)
{
    RETURN_VALUE(SHAPE, shape, shape_of_type(type, arena));
}

Tf__AttrValue *tf_value_tensor(const Tensor *tensor, Arena *arena)
{
    RETURN_VALUE(TENSOR, tensor, proto_of_tensor(tensor, arena));
}

Tf__AttrValue *tf_value_list(Arena *arena)
{
    RETURN_VALUE(LIST, list, TF_NEW(arena, ListValue, list_value));
}

Tf__AttrValue *tf_value_ints(const int64_t *numbers, int count, Arena *arena)
{
    Tf__AttrValue *value = tf_value_list(arena);
    value->list->n_i = count;
    value->list->i = count ? arena_copy(arena, numbers, count * sizeof *numbers) : NULL;
    return value;
}
