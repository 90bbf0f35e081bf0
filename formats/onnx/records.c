#include "formats/onnx/records.h"

#include <limits.h>

bool domain_is_standard(const char *domain)
{
    return same_text(domain, "") || same_text(domain, "ai.onnx");
}

int imported_opset(Onnx__Import *const *imports, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (domain_is_standard(imports[i]->domain) && imports[i]->version > 0)
            return imports[i]->version < INT_MAX ? (int)imports[i]->version : INT_MAX;
    return 0;
}

Onnx__Attribute *record_attribute(const Onnx__Node *record, const char *name)
{
    for (size_t i = 0; record && i < record->n_attributes; i++)
        if (same_text(record->attributes[i]->name, name))
            return record->attributes[i];
    return NULL;
}

Onnx__Attribute *record_new_attribute(Arena *arena, const char *name, int kind)
{
    Onnx__Attribute *attribute = NEW_RECORD(arena, attribute);
    attribute->name = (char *)name;
    attribute->has_kind = true;
    attribute->kind = kind;
    return attribute;
}

const char *function_key(Arena *arena, const char *domain, const char *name, const char *overload)
{
    return arena_printf(arena, "%s\n%s\n%s", or_empty(domain), or_empty(name), or_empty(overload));
}

size_t attribute_graph_count(const Onnx__Attribute *attribute)
{
    return attribute->graph ? 1 : attribute->n_graphs;
}

Onnx__Graph *attribute_graph(const Onnx__Attribute *attribute, size_t index)
{
    return attribute->graph ? attribute->graph : attribute->graphs[index];
}

void record_set_attribute(Onnx__Node *record, Onnx__Attribute *attribute, Arena *arena)
{
    record->attributes = arena_copy(arena, &attribute, sizeof attribute);
    record->n_attributes = 1;
}
