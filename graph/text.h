/* The text form of a model; docs/text-form.md has the grammar. */
#ifndef GRAPH_TEXT_H
#define GRAPH_TEXT_H

#include "graph/ir.h"

typedef enum {
    PRINT_BARE = 0,
    PRINT_HEADER = 1 << 0, /* the version line, which a file needs */
    PRINT_TYPES = 1 << 1   /* the inferred type of each result, as a comment */
} PrintFlag;

const char *model_print(const Model *model, Arena *arena, unsigned flags);

/* Fills an empty model, which the caller then settles. */
Status model_parse(Model *model, const char *text, size_t length, Error *err);

/* A lone tensor, such as "f32[2,2]{1, 2, 3, 4}". */
Status tensor_parse(Tensor **out, Arena *arena, const char *text, Error *err);
const char *tensor_print(const Tensor *tensor, Arena *arena);

/* With the symbols' names. */
void dim_print(Text *text, const Symbols *symbols, Dim dim);
void type_print(Text *text, const Symbols *symbols, const Type *type);

#endif
