#include "support/testing.h"

#include "executor/reference/reference.h"
#include "support/seeds.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Arena *shared_arena;
static char scratch_folder[4096];

Arena *test_arena(void)
{
    return shared_arena ? shared_arena : (shared_arena = arena_new());
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

int free_test_memory(void **state)
{
    (void)state;
    arena_free(shared_arena);
    shared_arena = NULL;
    return *scratch_folder && !keeps_seeds() ? nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS)
                                             : 0;
}

const char *scratch_path(const char *name)
{
    if (!*scratch_folder) {
        const char *temporary = getenv("TMPDIR");
        (void)snprintf(scratch_folder, sizeof scratch_folder, "%s/graphopt-XXXXXX",
                       temporary ? temporary : "/tmp");
        assert_non_null(mkdtemp(scratch_folder));
    }
    return arena_printf(test_arena(), "%s/%s", scratch_folder, name);
}

Model *keep_model(Model *model)
{
    assert_non_null(model);
    model_release_with(model, test_arena());
    return model;
}

void expect_status(Status actual, Status expected, const Error *err, const char *part, const char *file,
                   int line)
{
    if (actual == expected && strstr(err->message, part))
        return;
    print_error("status %d, \"%s\"; expected status %d with \"%s\"\n", actual, err->message, expected, part);
    _fail(file, line);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, text);
}

static Status try_parse(Model **model, const char *text, Error *err)
{
    *model = keep_model(model_new(FORMAT_TEXT));
    TRY(model_parse(*model, text, strlen(text), err));
    TRY(model_settle(*model, err));
    model_mark_unedited(*model);
    TRY(model_check(*model, test_arena(), err));
    keep_as_seed(*model);
    return GOPT_OK;
}

Model *parse_model(const char *text)
{
    Model *model;
    Error err;
    if (try_parse(&model, text, &err) != GOPT_OK)
        fail_msg("%s, in:\n%s", err.message, text);
    return model;
}

Tensor *parse_tensor(const char *text)
{
    Tensor *tensor = NULL;
    assert_ok(tensor_parse(&tensor, test_arena(), text, &err));
    return tensor;
}

/* One space for any run of blanks, semicolons and newlines. */
static const char *squeezed(const char *text)
{
    Text out = {.arena = test_arena()};
    text_append(&out, "", 0);
    for (text += strspn(text, " \n;"); *text; text += strspn(text, " \n;")) {
        size_t length = strcspn(text, " \n;");
        text_printf(&out, "%.*s ", (int)length, text);
        text += length;
    }
    return out.chars;
}

void assert_prints(const Model *model, const char *expected)
{
    const char *actual = model_print(model, test_arena(), PRINT_BARE);
    if (strcmp(squeezed(actual), squeezed(expected)) != 0)
        fail_msg("the graph is:\n%sbut should be:\n%s", actual, expected);
}

void assert_infers(const char *text, const char *types)
{
    const Model *model = parse_model(text);
    Text actual = {.arena = test_arena()};
    text_append(&actual, "", 0);
    EACH (use, model->main->sink->operands) {
        const Fact *fact = &(*use)->value->fact;
        text_printf(&actual, "%s", (*use)->slot ? ", " : "");
        type_print(&actual, &model->symbols, &fact->type);
        bool tells = false;
        for (int64_t i = 0; fact->content && i < type_count(&fact->type); i++)
            tells |= fact->content[i] != DIM_UNKNOWN;
        for (int64_t i = 0; tells && i < type_count(&fact->type); i++) {
            text_printf(&actual, "%s", i ? ", " : "{");
            dim_print(&actual, &model->symbols, fact->content[i]);
        }
        text_printf(&actual, "%s", tells ? "}" : "");
    }
    if (strcmp(actual.chars, types) != 0)
        fail_msg("inferred %s, not %s, for:\n%s", actual.chars, types, text);
}

static const Tensor *tensor_of(const Value *value, Tensor **values)
{
    return !value ? NULL : value->producer ? values[value->id] : value->fact.constant;
}

static Status compute(const char *text, const Tensor ***outputs, int *count, Error *err)
{
    Model *model;
    TRY(try_parse(&model, text, err));
    Arena *arena = test_arena();
    Tensor **values = NEW_ARRAY(arena, Tensor *, model->main->value_limit + 1);
    EACH_NODE (node, model->main) {
        const Tensor **in = NEW_ARRAY(arena, const Tensor *, node->operands.count);
        Tensor **out = &values[node->results.count ? node_result(node, 0)->id : 0];
        EACH (use, node->operands)
            in[(*use)->slot] = tensor_of((*use)->value, values);
        if (node->op == OP_CONST)
            *out = (Tensor *)node_result(node, 0)->fact.constant;
        else
            TRY(reference_evaluate(node, in, out, arena, err));
        EACH (result, node->results)
            if (!types_compatible(&(*result)->fact.type, &values[(*result)->id]->type))
                fail_msg("inferred %s but computed %s in:\n%s", type_text(&(*result)->fact.type).chars,
                         type_text(&values[(*result)->id]->type).chars, text);
    }
    *count = model->main->sink->operands.count;
    *outputs = NEW_ARRAY(arena, const Tensor *, *count);
    EACH (use, model->main->sink->operands)
        (*outputs)[(*use)->slot] = tensor_of((*use)->value, values);
    return GOPT_OK;
}

static bool tensors_close(const Tensor *actual, const Tensor *expected, double share)
{
    Tensor a = tensor_real_parts(actual), b = tensor_real_parts(expected);
    if (!types_identical(&actual->type, &expected->type) || !dtype_is_float(a.type.dtype))
        return tensors_identical(actual, expected);
    int64_t count = tensor_count(&a);
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(tensor_float(&b, i)) ? fmax(largest, fabs(tensor_float(&b, i))) : largest;
    double last_places = a.type.dtype == DT_F16 ? 0x1p-9 : a.type.dtype == DT_BF16 ? 0x1p-6 : 0;
    for (int64_t i = 0; i < count; i++) {
        double x = tensor_float(&a, i), y = tensor_float(&b, i);
        bool near = isfinite(y) && fabs(x - y) <= share * largest + last_places * fabs(y);
        if (x != y && !(isnan(x) && isnan(y)) && !near)
            return false;
    }
    return true;
}

void assert_tensors_close(const Tensor *actual, const Tensor *expected, double share_of_largest)
{
    if (!tensors_close(actual, expected, share_of_largest))
        fail_msg("got %.400s\nnot %.400s", tensor_print(actual, test_arena()),
                 tensor_print(expected, test_arena()));
}

void assert_computes(const char *text, const char *expected)
{
    const Tensor **outputs = NULL;
    int count = 0;
    Error err;
    if (compute(text, &outputs, &count, &err) != GOPT_OK)
        fail_msg("%s, in:\n%s", err.message, text);
    for (int i = 0; i < count; i++) {
        size_t length = strcspn(expected, ";");
        const char *one = arena_string(test_arena(), expected, length);
        if (!tensors_close(outputs[i], parse_tensor(one), 1e-5))
            fail_msg("got %.500s\nnot %.200s\nfrom %s", tensor_print(outputs[i], test_arena()), one, text);
        expected += length + (expected[length] == ';');
    }
    assert_string_equal(expected, "");
}

void assert_refuses(const char *text, Status status, const char *part)
{
    const Tensor **outputs;
    int count;
    Error err = {""};
    Status actual = compute(text, &outputs, &count, &err);
    if (actual != status || !strstr(err.message, part))
        fail_msg("status %d, \"%s\"; expected status %d with \"%s\" from:\n%s", actual, err.message, status,
                 part, text);
}
