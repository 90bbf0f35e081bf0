/* One table of flags serves the parser and the help. */
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "cli.h"

typedef struct Flag Flag;

typedef gopt_status Handler(Arguments *arguments, const Flag *flag, char *value, gopt_error *err);

struct Flag {
    const char *name, *value; /* `value` is NULL for a switch */
    unsigned commands;
    Handler *handle;
    size_t detail; /* for most, the offset of the field that it sets */
    const char *help;
};

extern const Flag flags[]; /* the last has no name */

#endif
