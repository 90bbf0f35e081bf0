/* Looking into JSON. */
#ifndef TESTS_SUPPORT_DOCUMENTS_H
#define TESTS_SUPPORT_DOCUMENTS_H

#include "support/scratch_files.h"

#include <jansson.h>

json_t *parse_json(const char *text); /* lives until the tests end */

/* A path is keys and indices with dots between them, as in "nodes.2.name". What it names must be there. */
json_t *json_at(const json_t *root, const char *path);
double number_at(const json_t *root, const char *path);
const char *text_at(const json_t *root, const char *path); /* a string's own, or else compact JSON */

#endif
