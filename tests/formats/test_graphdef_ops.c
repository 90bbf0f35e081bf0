/* ops.pb was built and run by TensorFlow 2.19. It has most ops of the table, on constants. The node `actual`
 * gathers their results, and `expected` holds what TensorFlow got. detection.pb is the same for boxes,
 * spectra and tensor arrays. */
#include "executor/session.h"
#include "formats/formats.h"
#include "formats/tensorflow/spelling.h"
#include "support/graphdefs.h"

#include <string.h>

static Model *read_model(const char *path)
{
    Model *model;
    assert_ok(model_read(&model, path, &err));
    return keep_model(model);
}

static Model *read_ops(void)
{
    return read_model(SOURCE_DIR "/tests/data/graphdef/ops.pb");
}

static void assert_agrees_with_tensorflow(Model *model)
{
    const Node *actual = node_called(model->main, "actual"), *expected = node_called(model->main, "expected");
    graph_clear_outputs(model->main);
    EACH (result, actual->results)
        graph_add_output(model->main, value_name(*result, model->arena), *result);
    assert_ok(model_settle(model, &err));

    Session *session;
    assert_ok(session_open(&session, model, &(SessionOptions){&reference_backend, 1}, &err));
    assert_ok(session_run(session, NULL, 0, NULL, &err));
    for (int i = 0; i < actual->results.count; i++)
        assert_tensors_close(session_output(session, i), node_operand(expected, i)->fact.constant, 1e-5);
    session_close(session);
}

TEST(every_op_computes_what_tensorflow_does)
{
    Model *model = read_ops();
    assert_true(node_called(model->main, "actual")->results.count > 400);
    assert_agrees_with_tensorflow(model);
}

static void assert_nodes_as_read(const Tf__GraphDef *written, const Model *model)
{
    size_t i = 0;
    EACH_NODE (node, model->main) {
        assert_true(i < written->n_node);
        assert_string_equal(node_def_text(written->node[i++]), node_def_text(node->record));
    }
    assert_int_equal(i, written->n_node);
}

TEST(an_unedited_model_is_written_as_it_was)
{
    Model *model = read_ops();
    const Tf__GraphDef *written = exported(model),
                       *original = ((const GraphRecord *)model->main->record)->def;
    assert_nodes_as_read(written, model);
    assert_int_equal(written->library->n_function, original->library->n_function);
    for (size_t i = 0; i < original->library->n_function; i++)
        assert_ptr_equal(written->library->function[i], original->library->function[i]);
}

TEST(spelling_a_node_from_the_ir_gives_tensorflows_attributes)
{
    Model *model = read_ops();
    EACH_NODE (node, model->main)
        node_mark_edited(node);
    assert_nodes_as_read(exported(model), model);
}

TEST(nodes_and_bodies_without_records_keep_their_meaning)
{
    Model *model = read_ops();
    Graphs graphs = model_graphs(model, test_arena());
    EACH (graph, graphs) {
        EACH_NODE (node, *graph) {
            node_mark_edited(node);
            if (node->op != OP_OPAQUE && node->op != OP_VARIABLE && node->op != OP_VAR_HANDLE &&
                node->op != OP_LIST_RESERVE)
                node->record = NULL;
        }
        (*graph)->record = (*graph)->owner ? NULL : (*graph)->record;
    }
    assert_ok(model_write(model, scratch_path("bare.pb"), &err));
    assert_agrees_with_tensorflow(read_model(scratch_path("bare.pb")));
}

static bool has_port(const Ports *ports, const char *name)
{
    for (int i = 0; i < ports->count; i++)
        if (port_is(&ports->at[i], name))
            return true;
    return false;
}

TEST(the_table_names_only_operands_and_attributes_that_exist)
{
    int count;
    const Spelling *spellings = tf_spellings(&count);
    Table names = {.arena = test_arena()};
    for (const Spelling *s = spellings; s < spellings + count; s++) {
        Ports ports = op_operands(s->op);
        Args inputs = tf_args(s->inputs);
        assert_null(table_get(&names, s->name));
        table_put(&names, s->name, &names);
        for (int i = 0; i < inputs.count; i++)
            if (!has_port(&ports, inputs.at[i].name))
                fail_msg("%s: no operand %s", s->name, inputs.at[i].name);
        for (const Binding *b = s->bindings; b->kind != BIND_END; b++)
            if (b->ours && !has_port(&ports, b->ours) && !op_has_attribute(s->op, b->ours))
                fail_msg("%s: no attribute %s", s->name, b->ours);
    }
}

TEST(an_op_lists_its_tensorflow_names)
{
    assert_string_equal(tensorflow_op_name(OP_CONCAT, 0), "ConcatV2");
    assert_string_equal(tensorflow_op_name(OP_CONCAT, 1), "Concat");
    assert_null(tensorflow_op_name(OP_CONCAT, 2));
    assert_null(tensorflow_op_name(OP_CALL, 2));
    assert_null(tensorflow_op_name(OP_GEMM, 0));
}

TEST(detection_ops_compute_and_are_spelled_as_in_tensorflow)
{
    const char *path = SOURCE_DIR "/tests/data/graphdef/detection.pb";
    assert_agrees_with_tensorflow(read_model(path));
    Model *model = read_model(path);
    EACH_NODE (node, model->main)
        if (node->op != OP_ARRAY_NEW)
            node_mark_edited(node);
    assert_nodes_as_read(exported(model), model);
}

RUN_TESTS(cmocka_unit_test(detection_ops_compute_and_are_spelled_as_in_tensorflow),
          cmocka_unit_test(every_op_computes_what_tensorflow_does),
          cmocka_unit_test(an_unedited_model_is_written_as_it_was),
          cmocka_unit_test(spelling_a_node_from_the_ir_gives_tensorflows_attributes),
          cmocka_unit_test(nodes_and_bodies_without_records_keep_their_meaning),
          cmocka_unit_test(the_table_names_only_operands_and_attributes_that_exist),
          cmocka_unit_test(an_op_lists_its_tensorflow_names))
