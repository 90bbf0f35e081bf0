/* What the pass leaves in a GraphDef. */
#include "support/cleaning.h"
#include "support/graphdefs.h"

#define ARG(kind, name) kind "_arg { name: '" name "' type: DT_FLOAT } "
#define FUNCTION(name, attrs, steps)                                                                         \
    "function { signature { name: '" name "' " ARG("input", "p")                                             \
        ARG("output", "r") "} " attrs steps "ret { key: 'r' value: 'n:y:0' } } "
#define NEGATION(name, attrs) FUNCTION(name, attrs, STEP("n", "Neg", IN("p") T_FLOAT))
#define FLOATS(key) ATTR(key, "list { type: DT_FLOAT }")
#define CALLER                                                                                               \
    FED("x", DIM(2))                                                                                         \
    NODE("y", "PartitionedCall", IN("x") FLOATS("Tin") FLOATS("Tout") ATTR("f", "func { name: 'f' }"))

static const char *written(const char *text)
{
    return graphdef_text(exported(cleaned(graphdef_model(text))));
}

TEST(a_function_goes_with_its_last_call)
{
    const Tf__GraphDef *def =
        exported(cleaned(graphdef_model(CALLER "library { " NEGATION("f", "") NEGATION("uncalled", "") "}")));
    assert_int_equal(def->n_node, 3);
    assert_contains(node_def_text(def->node[1]), "y/n = Neg(x)");
    assert_contains(node_def_text(def->node[2]), "y = Identity(y/n)");
    assert_int_equal(def->library->n_function, 1);
    assert_string_equal(def->library->function[0]->signature->name, "uncalled");
}

TEST(a_function_that_is_marked_is_not_inlined)
{
    assert_contains(written(CALLER "library { " NEGATION("f", ATTR("_noinline", "b: true")) "}"),
                    "y = PartitionedCall(x)");
}

TEST(a_constant_that_lists_one_element_is_not_written_out)
{
    assert_contains(written(CONSTANT("ones", FLOAT, "tensor_shape { " DIM(50000) DIM(2) "} float_val: 1")
                                CONSTANT("row", FLOAT, "tensor_shape { " DIM(2) "} float_val: [2, 3]")
                                    NODE("y", "Add", IN("ones") IN("row") T_FLOAT)),
                    "y = Add(ones, row)");
}

TEST(every_sink_can_still_be_fetched)
{
    const char *text =
        written(FED("x", DIM(2)) CONSTANT("one", FLOAT, "tensor_shape {} float_val: 1")
                    NODE("same", "Mul", IN("x") IN("one") T_FLOAT) NODE("known", "Neg", IN("one") T_FLOAT)
                        NODE("a", "Exp", IN("x") T_FLOAT) NODE("b", "Exp", IN("x") T_FLOAT)
                            NODE("group", "NoOp", IN("^x")));
    static const char *const sinks[] = {"same = Identity(x)", "known = Const(", "a = Exp(x)",
                                        "b = Identity(a)", "group = NoOp("};
    for (int i = 0; i < COUNT_OF(sinks); i++)
        assert_contains(text, sinks[i]);
}

RUN_TESTS(cmocka_unit_test(a_function_goes_with_its_last_call),
          cmocka_unit_test(a_function_that_is_marked_is_not_inlined),
          cmocka_unit_test(a_constant_that_lists_one_element_is_not_written_out),
          cmocka_unit_test(every_sink_can_still_be_fetched))
