/* The words, numbers, types and tensors of the text form. */
#ifndef GRAPH_TEXT_SCAN_H
#define GRAPH_TEXT_SCAN_H

#include "graph/attr.h"

enum { TEXT_VERSION = 1 };

typedef struct {
    const char *at; /* the text ends in a NUL */
    int line;
    Arena *arena;
    Symbols *symbols; /* NULL where a type may have none */
    Error *err;
    int64_t nodes, tensor_bytes; /* so far */
} Scanner;

#define SYNTAX(scanner, ...)                                                                                 \
    (error_set((scanner)->err, __VA_ARGS__),                                                                 \
     FAIL_IN((scanner)->err, GOPT_INVALID, "line %d", (scanner)->line))

bool is_plain_word(const char *text); /* reads back as a name without quotes */

/* All of these first skip blanks and comments, but not the end of a line. */
char scan_peek(Scanner *scanner);
bool scan_char(Scanner *scanner, char wanted);
bool scan_keyword(Scanner *scanner, const char *word);
bool scan_line_ends(Scanner *scanner); /* any number of newlines and semicolons */
Status scan_expect(Scanner *scanner, char wanted);
Status scan_name(Scanner *scanner, const char **name); /* a word or a quoted string */
Status scan_integer(Scanner *scanner, int64_t *value);
Status scan_type(Scanner *scanner, Type *type);

bool scan_sees_literal(Scanner *scanner);
Status scan_literal(Scanner *scanner, Tensor **tensor);
Status scan_attr_value(Scanner *scanner, Attr *attr);

#endif
