#include "support/graphdefs.h"

#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/attr_value.h"
#include "support/seeds.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Status import_graphdef(Model **out, const char *text, const ImportOptions *options, Error *err)
{
    Model *model = *out = keep_model(model_new(FORMAT_TENSORFLOW));
    ProtobufCMessage *def;
    TRY(message_parse(&def, &tf__graph_def__descriptor, bytes_of_text(text), model->arena, err));
    TRY(graphdef_import(model, (Tf__GraphDef *)def, options, err));
    TRY(model_settle(model, err));
    return model_check(model, test_arena(), err);
}

Model *graphdef_model(const char *text)
{
    Model *model;
    assert_ok(import_graphdef(&model, text, NULL, &err));
    keep_as_seed(model);
    return model;
}

Node *node_called(const Graph *graph, const char *name)
{
    Node *node = graph->first;
    while (node && strcmp(node->name, name) != 0)
        node = node->next;
    assert_non_null(node);
    return node;
}

const Tf__GraphDef *exported(Model *model)
{
    Tf__GraphDef *def = NULL;
    assert_ok(model_settle(model, &err));
    assert_ok(graphdef_export(&def, model, test_arena(), &err));
    return def;
}

static void print_shape(Text *text, const Tf__TensorShapeProto *shape)
{
    Type type = type_from_shape(DT_F32, shape);
    text_printf(text, "%s", strchr(type_text(&type).chars, '['));
}

static void print_list(Text *text, const Tf__ListValue *list)
{
    text_printf(text, "{");
    for (size_t i = 0; i < list->n_i + list->n_type + list->n_s + list->n_shape + list->n_func; i++) {
        text_printf(text, "%s", i ? "," : "");
        if (list->n_i)
            text_printf(text, "%" PRId64, list->i[i]);
        else if (list->n_type)
            text_printf(text, "%s", dtype_name(dtype_from_tensorflow(list->type[i])));
        else if (list->n_s)
            text_append(text, list->s[i].data, list->s[i].len);
        else if (list->n_shape)
            print_shape(text, list->shape[i]);
        else
            text_printf(text, "%s", list->func[i]->name);
    }
    text_printf(text, "}");
}

static void print_value(Text *text, const Tf__AttrValue *value)
{
    const Tensor *tensor = NULL;
    if (TF_HOLDS(value, TENSOR))
        assert_ok(tensor_from_proto(&tensor, value->tensor, &(int64_t){1 << 20}, text->arena, &err));
    if (tensor)
        text_printf(text, "%s", tensor_print(tensor, text->arena));
    else if (TF_HOLDS(value, I) || TF_HOLDS(value, B))
        text_printf(text, "%" PRId64, TF_HOLDS(value, I) ? value->i : value->b);
    else if (TF_HOLDS(value, F))
        text_printf(text, "%g", value->f);
    else if (TF_HOLDS(value, S))
        text_printf(text, "%s", tf_string(value, text->arena));
    else if (TF_HOLDS(value, TYPE))
        text_printf(text, "%s", dtype_name(dtype_from_tensorflow(value->type)));
    else if (TF_HOLDS(value, SHAPE))
        print_shape(text, value->shape);
    else if (TF_HOLDS(value, FUNC))
        text_printf(text, "%s", value->func->name);
    else if (TF_HOLDS(value, LIST))
        print_list(text, value->list);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(Tf__AttrEntry *const *)a)->key, (*(Tf__AttrEntry *const *)b)->key);
}

static void print_attrs(Text *text, Tf__AttrEntry *const *attrs, size_t count)
{
    if (!count)
        return;
    Tf__AttrEntry **sorted = arena_copy(text->arena, (const void *)attrs, count * sizeof *attrs);
    qsort((void *)sorted, count, sizeof *sorted, compare_keys);
    for (size_t i = 0; i < count; i++) {
        text_printf(text, " %s=", sorted[i]->key);
        print_value(text, sorted[i]->value);
    }
}

const char *node_def_text(const Tf__NodeDef *def)
{
    Text text = {.arena = test_arena()};
    text_printf(&text, "%s = %s(", def->name, def->op);
    for (size_t i = 0; i < def->n_input; i++)
        text_printf(&text, "%s%s", i ? ", " : "", def->input[i]);
    text_printf(&text, ")%s%s", *def->device ? " on " : "", def->device);
    print_attrs(&text, def->attr, def->n_attr);
    return text.chars;
}

static void print_function(Text *text, const Tf__FunctionDef *function)
{
    const Tf__OpDef *signature = function->signature;
    text_printf(text, "function %s(", signature->name);
    for (size_t i = 0; i < signature->n_input_arg; i++)
        text_printf(text, "%s%s: %s", i ? ", " : "", signature->input_arg[i]->name,
                    dtype_name(dtype_from_tensorflow(signature->input_arg[i]->type)));
    text_printf(text, ")");
    for (size_t i = 0; i < function->n_ret; i++)
        text_printf(text, " -> %s", function->ret[i]->value);
    for (size_t i = 0; i < function->n_control_ret; i++)
        text_printf(text, " -> ^%s", function->control_ret[i]->value);
    print_attrs(text, function->attr, function->n_attr);
    text_printf(text, "\n");
    for (size_t i = 0; i < function->n_node_def; i++)
        text_printf(text, "  %s\n", node_def_text(function->node_def[i]));
}

const char *graphdef_text(const Tf__GraphDef *def)
{
    Text text = {.arena = test_arena()};
    text_append(&text, "", 0);
    for (size_t i = 0; i < def->n_node; i++)
        text_printf(&text, "%s\n", node_def_text(def->node[i]));
    for (size_t i = 0; def->library && i < def->library->n_function; i++)
        print_function(&text, def->library->function[i]);
    return text.chars;
}
