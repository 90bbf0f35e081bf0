#include "support/onnx_text.h"

#include "formats/onnx/external.h"
#include "formats/protobuf/text_format.h"
#include "support/seeds.h"

const char *onnx_file(const char *name, const char *text)
{
    const char *path = scratch_path(name);
    ProtobufCMessage *message = NULL;
    Bytes bytes = {(const uint8_t *)text, strlen(text)};
    assert_ok(message_parse(&message, &onnx__model__descriptor, bytes, test_arena(), &err));
    assert_ok(message_save(message, false, path, "", test_arena(), &err));
    return path;
}

Model *onnx_load(const char *path)
{
    Model *model = NULL;
    assert_ok(model_read(&model, path, &err));
    assert_ok(model_check(keep_model(model), test_arena(), &err));
    keep_as_seed(model);
    return model;
}

Model *onnx_model(const char *text)
{
    return onnx_load(onnx_file("given.onnx", text));
}

static void outline_names(Text *text, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_printf(text, "%s%s", i ? ", " : "", names[i]);
}

static void outline_values(Text *text, Onnx__Value *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Onnx__Array *array = values[i]->type ? values[i]->type->array : NULL;
        text_printf(text, "%s%s", i ? ", " : "", values[i]->name);
        if (array)
            text_printf(text, ":%d%s", array->element, array->shape ? "[" : "");
        if (!array || !array->shape)
            continue;
        for (size_t axis = 0; axis < array->shape->n_sizes; axis++) {
            const Onnx__Size *size = array->shape->sizes[axis];
            text_printf(text, "%s%s", axis ? "," : "",
                        size->symbol       ? size->symbol
                        : size->has_number ? ""
                                           : "?");
            if (size->has_number)
                text_printf(text, "%lld", (long long)size->number);
        }
        text_printf(text, "]");
    }
}

static void outline_graph(Text *text, const Onnx__Graph *graph);

static void outline_attribute(Text *text, const Onnx__Attribute *attribute)
{
    text_printf(text, " %s=", attribute->name);
    if (attribute->has_integer)
        text_printf(text, "%lld", (long long)attribute->integer);
    if (attribute->has_real)
        text_printf(text, "%g", attribute->real);
    if (attribute->has_string)
        text_append(text, attribute->string.data, attribute->string.len);
    for (size_t i = 0; i < attribute->n_integers; i++)
        text_printf(text, "%s%lld", i ? "," : "", (long long)attribute->integers[i]);
    if (attribute->graph) {
        text_printf(text, "{");
        outline_graph(text, attribute->graph);
        text_printf(text, "}");
    }
}

static void outline_nodes(Text *text, Onnx__Node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        outline_names(text, nodes[i]->outputs, nodes[i]->n_outputs);
        text_printf(text, " = %s(", nodes[i]->type);
        outline_names(text, nodes[i]->inputs, nodes[i]->n_inputs);
        text_printf(text, ")");
        for (size_t a = 0; a < nodes[i]->n_attributes; a++)
            outline_attribute(text, nodes[i]->attributes[a]);
        text_printf(text, "; ");
    }
}

static void outline_graph(Text *text, const Onnx__Graph *graph)
{
    text_printf(text, "(");
    outline_values(text, graph->inputs, graph->n_inputs);
    text_printf(text, ") ");
    for (size_t i = 0; i < graph->n_initializers; i++)
        text_printf(text, "%s; ", graph->initializers[i]->name);
    outline_nodes(text, graph->nodes, graph->n_nodes);
    text_printf(text, "-> ");
    outline_values(text, graph->outputs, graph->n_outputs);
    text_printf(text, "%s", graph->n_values ? " with " : "");
    outline_values(text, graph->values, graph->n_values);
}

const char *onnx_outline(Model *model)
{
    const char *path = scratch_path("written.onnx");
    assert_ok(model_settle(model, &err));
    assert_ok(model_write(model, path, &err));
    const Onnx__Model *record = ((const OnnxFile *)onnx_load(path)->record)->model;
    Text text = {.arena = test_arena()};
    outline_graph(&text, record->graph);
    for (size_t i = 0; i < record->n_functions; i++) {
        text_printf(&text, " def %s: ", record->functions[i]->name);
        outline_nodes(&text, record->functions[i]->nodes, record->functions[i]->n_nodes);
    }
    return text.chars;
}
