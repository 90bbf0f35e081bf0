/* Prints docs/ops.md from the op table. */
#include "executor/reference/reference.h"
#include "executor/task.h"
#include "formats/onnx/onnx.h"
#include "formats/tensorflow/graphdef.h"
#include "rewriters/convert/convert.h"
#include "rewriters/gradient/gradient.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const axis_rules[OP_COUNT] = {
#define OP(id, name, signature, attributes, flags, shape, axes, ...) #axes,
#include "graph/ops.def"
};

static const char introduction[] =
    "# Ops\n\n"
    "`make docs` writes this page from `graph/ops.def`, which also says what each op computes.\n\n"
    "In a signature, `x?` may be absent and `x*` repeats. The ONNX and TensorFlow columns list the ops that "
    "are\n"
    "read as this one. Any other op, or a listed one in a form that graphopt does not know, becomes "
    "`Opaque`: it\n"
    "is written back as it was, and cannot run. *Layout* says whether a change of layout can pass through "
    "the op,\nand *Gradient* whether it can be [differentiated](gradients.md).\n\n"
    "Where a format lacks the op, *expanded* means that a [conversion](conversion.md) says it with other "
    "ops, and\n**none** that the format cannot take it.\n\n"
    "| Op | Signature | ONNX | TensorFlow | Runs | Layout | Gradient |\n"
    "|---|---|---|---|---|---|---|\n";

static void print_names(Op op, Format format, const char *(*name_of)(Op op, int index))
{
    bool is_structure = op == OP_INPUT || op == OP_CONST || op == OP_CALL || op == OP_OPAQUE;
    if (!name_of(op, 0) && !is_structure)
        printf("%s", op_converts(op, format) ? "*expanded*" : "**none**");
    for (int i = 0; name_of(op, i); i++) {
        int first = 0;
        while (strcmp(name_of(op, first), name_of(op, i)) != 0)
            first++;
        if (first == i)
            printf("%s%s", i ? ", " : "", name_of(op, i));
    }
    printf(" | ");
}

static void print_row(Op op)
{
    bool runs = op != OP_OPAQUE && (op_has_action(op) || reference_kernel(op) != ref_none);
    printf("| %s | `%s` | ", op_info(op)->name, op_info(op)->signature);
    print_names(op, FORMAT_ONNX, onnx_op_name);
    print_names(op, FORMAT_TENSORFLOW, tensorflow_op_name);
    printf("%s | %s | %s |\n", runs ? "yes" : "no",
           op != OP_OPAQUE && strcmp(axis_rules[op], "axes_fixed") != 0 ? "yes" : "no",
           op_has_gradient(op) ? "yes" : "no");
}

static int by_name(const void *a, const void *b)
{
    return strcmp(op_info(*(const Op *)a)->name, op_info(*(const Op *)b)->name);
}

int main(void)
{
    Op ops[OP_COUNT];
    for (int i = 0; i < OP_COUNT; i++)
        ops[i] = (Op)i;
    qsort(ops, OP_COUNT, sizeof *ops, by_name);
    printf("%s", introduction);
    for (int i = 0; i < OP_COUNT; i++)
        if (ops[i] != OP_RETURN)
            print_row(ops[i]);
    return fflush(stdout) != 0;
}
