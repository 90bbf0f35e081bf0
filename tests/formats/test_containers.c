#include "executor/session.h"
#include "formats/formats.h"
#include "formats/tensorflow/container.h"
#include "graph/names.h"
#include "support/scratch_files.h"

#include <unistd.h>

#define SAVED SOURCE_DIR "/tests/data/containers/saved_model"
#define PREFIX SOURCE_DIR "/tests/data/containers/saver/model"
#define SAVER PREFIX ".meta"

#define PLACEHOLDER(name)                                                                                    \
    "node { name: '" name "' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } } "
#define NEGATION(name)                                                                                       \
    "node { name: '" name "' op: 'Neg' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } } "
#define GRAPH PLACEHOLDER("x") NEGATION("y") NEGATION("z")

static Model *read_model(const char *path)
{
    Model *model;
    assert_ok(model_read(&model, path, &err));
    return keep_model(model);
}

static Model *read_text(const char *name, const char *text)
{
    return read_model(scratch_file(name, bytes_of_text(text)));
}

static Model *rewritten(const Model *model, const char *name)
{
    assert_ok(model_write(model, scratch_path(name), &err));
    return read_model(scratch_path(name));
}

static const Node *node_named(const Model *model, const char *name)
{
    int port;
    const Node *node = model_find_node(model, name, &port);
    assert_non_null(node);
    return node;
}

static const Container *container_of(const Model *model)
{
    return model->record;
}

/* What `fetch` is when the input `x` is [[1, 2]]. */
static void assert_gives(Model *model, const char *fetch, const char *expected)
{
    Value *value = model_find(model, fetch);
    graph_clear_outputs(model->main);
    graph_add_output(model->main, value_name(value, model->arena), value);
    assert_ok(model_settle(model, &err));

    Session *session;
    Feed feed = {node_named(model, "x"), parse_tensor("f32[1,2]{1, 2}")};
    assert_ok(session_open(&session, model, &(SessionOptions){.backend = &reference_backend}, &err));
    assert_ok(session_run(session, &feed, 1, NULL, &err));
    assert_tensors_close(session_output(session, 0), parse_tensor(expected), 0);
    session_close(session);
}

TEST(a_saved_model_runs_with_its_variables)
{
    assert_gives(read_model(SAVED), "sum", "f32[1,2]{17.5, 30.25}");
    assert_gives(read_model(SAVED "/saved_model.pb"), "negated", "f32[1,2]{-17, -30}");
}

TEST(a_meta_graph_runs_with_the_checkpoint_beside_it)
{
    assert_gives(read_model(SAVER), "y", "f32[1,2]{17, 30}");
    assert_gives(read_model(PREFIX), "y", "f32[1,2]{17, 30}");
}

TEST(signatures_give_aliases_and_outputs)
{
    Model *model = read_model(SAVED);
    assert_string_equal(node_named(model, "x")->name, "serving_default_x");
    assert_string_equal(node_named(model, "double/x")->name, "double_x");
    assert_ptr_equal(model_find(model, "twice"), model_find(model, "double/twice"));
    assert_int_equal(model->main->output_names.count, 2);
    assert_ptr_equal(node_operand(model->main->sink, 0), model_find(model, "negated"));
    assert_ptr_equal(node_operand(model->main->sink, 1), model_find(model, "sum"));
}

TEST(saving_and_restoring_are_not_outputs)
{
    const Model *model = read_model(SAVER);
    assert_int_equal(model->main->output_names.count, 1);
    assert_ptr_equal(node_operand(model->main->sink, 0), model_find(model, "y"));
    assert_int_equal(model->main->sink->controls.count, 0);
    assert_true(node_named(model, "other/restore_all")->pinned);
}

TEST(what_loaders_look_up_is_pinned)
{
    Model *saved = read_model(SAVED), *meta = read_model(SAVER);
    static const char *const in_saved[] = {
        "x", "sum", "twice", "saver_filename", "NoOp", "Const", "asset_path_initializer"};
    for (int i = 0; i < COUNT_OF(in_saved); i++)
        assert_true(node_named(saved, in_saved[i])->pinned);
    assert_true(node_named(saved, "sum")->bodies.at[0]->interface_pinned);

    static const char *const in_meta[] = {"w", "w/read", "w/Assign", "w/initial_value", "save/restore_all"};
    for (int i = 0; i < COUNT_OF(in_meta); i++)
        assert_true(node_named(meta, in_meta[i])->pinned);
    assert_false(node_named(meta, "y")->pinned);
}

TEST(a_saved_model_keeps_all_but_its_fingerprint)
{
    scratch_copy("source", SAVED);
    scratch_file("source/notes/README", BYTES("mine"));
    assert_gives(rewritten(read_model(scratch_path("source")), "copy"), "sum", "f32[1,2]{17.5, 30.25}");
    assert_string_equal(folder_text(scratch_path("copy")), "assets notes saved_model.pb variables");
    assert_string_equal(file_text(scratch_path("copy/assets/words.txt")), "cat\ndog\n");
    assert_bytes_equal(file_content(scratch_path("copy/saved_model.pb")),
                       file_content(SAVED "/saved_model.pb"));

    rewritten(read_model(scratch_path("source/saved_model.pb")), "by-file/saved_model.pb");
    assert_string_equal(folder_text(scratch_path("by-file")), "assets saved_model.pb variables");
}

TEST(a_saved_model_can_be_written_onto_or_into_itself)
{
    const Model *model = read_model(scratch_copy("self", SAVED));
    assert_gives(rewritten(model, "self/"), "sum", "f32[1,2]{17.5, 30.25}");
    assert_string_equal(folder_text(scratch_path("self")), "assets saved_model.pb variables");
    rewritten(model, "self/inner");
    rewritten(model, "self/inner");
    assert_string_equal(folder_text(scratch_path("self/inner")), "assets saved_model.pb variables");
    assert_fails(model_write(model, scratch_path("self/assets/in"), &err), GOPT_USAGE, "part of the model");
}

TEST(only_a_saved_model_is_replaced)
{
    const Model *model = read_text("plain.pbtxt", GRAPH);
    assert_ok(folder_make(scratch_path("places"), test_arena(), &err));
    scratch_copy("places/old", SAVED);
    rewritten(model, "places/old");
    assert_string_equal(folder_text(scratch_path("places/old")), "saved_model.pb");
    assert_string_equal(folder_text(scratch_path("places")), "old");

    const char *file = scratch_file("places/old/thesis", BYTES("mine"));
    assert_fails(model_write(model, scratch_path("places/old"), &err), GOPT_INVALID,
                 "its 'thesis' is no part");
    assert_fails(model_write(model, scratch_path("places"), &err), GOPT_INVALID, "not a SavedModel");
    assert_fails(model_write(model, file, &err), GOPT_INVALID, "a file is in the way");
    assert_string_equal(file_text(file), "mine");
}

TEST(a_failed_write_leaves_the_old_folder)
{
    const Model *model = read_model(SAVED);
    scratch_file("failing/old/saved_model.pb", BYTES("old"));
    Error failure;
    limit_file_size(1000);
    Status status = model_write(model, scratch_path("failing/old"), &failure);
    limit_file_size(0);
    assert_int_equal(status, GOPT_INVALID);
    assert_string_equal(folder_text(scratch_path("failing")), "old");
    assert_string_equal(folder_text(scratch_path("failing/old")), "saved_model.pb");
    assert_string_equal(file_text(scratch_path("failing/old/saved_model.pb")), "old");
}

TEST(a_checkpoint_follows_its_meta_graph)
{
    assert_gives(rewritten(read_model(SAVER), "moved.meta"), "y", "f32[1,2]{17, 30}");
    assert_gives(rewritten(read_model(scratch_path("moved.meta")), "moved.meta"), "y", "f32[1,2]{17, 30}");
    assert_gives(rewritten(read_model(SAVER), "served"), "y", "f32[1,2]{17, 30}");
}

TEST(a_graph_becomes_servable)
{
    const Model *model = rewritten(
        read_text("bare.pbtxt", GRAPH PLACEHOLDER("spare") "node { name: 'n' op: 'NoOp' input: '^spare' }"),
        "servable");
    const Tf__MetaGraphDef *meta = container_of(model)->meta;
    assert_string_equal(meta->meta_info_def->tags[0], "serve");
    assert_string_equal(meta->signature_def[0]->key, "serving_default");
    const Tf__SignatureDef *signature = meta->signature_def[0]->value;
    assert_int_equal(signature->n_inputs, 1);
    assert_string_equal(signature->inputs[0]->value->name, "x:0");
    assert_string_equal(signature->outputs[1]->key, "z");
    assert_int_equal(signature->outputs[1]->value->dtype, TF__DATA_TYPE__DT_FLOAT);
}

TEST(a_container_that_would_lose_something_is_refused)
{
    assert_fails(model_write(read_model(SAVER), scratch_path("a.pb"), &err), GOPT_UNSUPPORTED,
                 "its variables");
    assert_fails(model_write(read_model(SAVED), scratch_path("a.meta"), &err), GOPT_UNSUPPORTED,
                 "its assets");
    const char *listed =
        "graph_def {" GRAPH "} collection_def { key: 'out' value { node_list { value: 'y:0' } } }";
    assert_fails(model_write(read_text("c.meta", listed), scratch_path("a.pb"), &err), GOPT_UNSUPPORTED,
                 "its collections");

    assert_int_equal(container_of(rewritten(read_text("c.pbtxt", listed), "d.pbtxt"))->meta->n_collection_def,
                     1);
    assert_null(container_of(rewritten(read_text("e.meta", "graph_def {" GRAPH "}"), "e.pb"))->meta);
}

TEST(the_serving_graph_is_read_and_the_others_are_kept)
{
    const Model *model = read_text(
        "two/saved_model.pbtxt",
        "meta_graphs { meta_info_def { tags: 'train' } graph_def {" PLACEHOLDER(
            "t") "} }"
                 "meta_graphs { meta_info_def { tags: 'serve' } graph_def {" GRAPH "}"
                 "  signature_def { key: 'predict' value { outputs { key: 'o' value { name: 'z:0' } } } } }");
    Model *again = rewritten(model, "two-again");
    assert_string_equal(folder_text(scratch_path("two-again")), "saved_model.pbtxt");
    assert_string_equal(container_of(again)->saved_model->meta_graphs[0]->graph_def->node[0]->name, "t");
    assert_int_equal(again->main->output_names.count, 1);
    assert_gives(again, "o", "f32[1,2]{-1, -2}");
}

#define VARIABLE(name, shape)                                                                                \
    "graph_def { node { name: '" name "' op: 'VariableV2' attr { key: 'dtype' value { type: DT_FLOAT } } "   \
    "attr { key: 'shape' value { shape {" shape "} } } } }"

TEST(without_a_saver_names_are_keys)
{
    scratch_copy("named", path_folder(SAVER, test_arena()));
    const Model *model = read_text("named/model.meta", VARIABLE("offset", "dim { size: 2 }"));
    assert_true(tensors_identical(attr_tensor(node_named(model, "offset"), "initial"),
                                  parse_tensor("f32[2]{10, 20}")));

    Model *wrong;
    const char *path = scratch_file("named/model.meta", BYTES(VARIABLE("offset", "dim { size: 3 }")));
    assert_fails(model_read(&wrong, path, &err), GOPT_INVALID, "variable 'offset' is f32[3], but");
    assert_int_equal(unlink(scratch_path("named/model.data-00001-of-00002")), 0);
    assert_fails(model_read(&wrong, path, &err), GOPT_INVALID, "model.data-00001-of-00002: cannot read");
}

TEST(a_signature_must_name_real_tensors)
{
    Model *model;
    const char *path = scratch_file(
        "bad.meta",
        BYTES("graph_def {" GRAPH
              "} signature_def { key: 's' value { outputs { key: 'o' value { name: 'y:1' } } } }"));
    assert_fails(model_read(&model, path, &err), GOPT_INVALID, "signature 's' names 'y:1'");
}

RUN_TESTS(cmocka_unit_test(a_saved_model_runs_with_its_variables),
          cmocka_unit_test(a_meta_graph_runs_with_the_checkpoint_beside_it),
          cmocka_unit_test(signatures_give_aliases_and_outputs),
          cmocka_unit_test(saving_and_restoring_are_not_outputs),
          cmocka_unit_test(what_loaders_look_up_is_pinned),
          cmocka_unit_test(a_saved_model_keeps_all_but_its_fingerprint),
          cmocka_unit_test(a_saved_model_can_be_written_onto_or_into_itself),
          cmocka_unit_test(only_a_saved_model_is_replaced),
          cmocka_unit_test(a_failed_write_leaves_the_old_folder),
          cmocka_unit_test(a_checkpoint_follows_its_meta_graph), cmocka_unit_test(a_graph_becomes_servable),
          cmocka_unit_test(a_container_that_would_lose_something_is_refused),
          cmocka_unit_test(the_serving_graph_is_read_and_the_others_are_kept),
          cmocka_unit_test(without_a_saver_names_are_keys),
          cmocka_unit_test(a_signature_must_name_real_tensors))
