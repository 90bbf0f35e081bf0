/* Decimal numbers with a point, whatever locale the host program has set. */
#ifndef GRAPH_NUMBER_H
#define GRAPH_NUMBER_H

#include <stdbool.h>

double number_parse(const char *text, const char **end); /* as strtod(); `end` may be NULL */

typedef struct {
    char chars[32];
} NumberText;

/* The fewest digits that read back as the same double, or the same float. */
NumberText number_text(double value, bool is_float);

#endif
