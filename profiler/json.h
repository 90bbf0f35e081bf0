/* Jansson, for documents that are made in one expression. A value that could not be made for lack of memory
 * is NULL, and makes whatever it goes into NULL too, as json_pack() does. */
#ifndef PROFILER_JSON_H
#define PROFILER_JSON_H

#include "formats/file.h"

#include <jansson.h>

/* Reports must be UTF-8, and names need not be: each byte that is not becomes U+FFFD. */
const char *as_utf8(const char *text, Arena *arena);

json_t *json_name(const char *text, Arena *arena);
json_t *json_finite(double number); /* null if it is not */

/* These take the item over. */
void json_push(json_t **array, json_t *item);
void json_put(json_t **object, const char *key, json_t *item);

json_t *json_keep(json_t *value, Arena *arena); /* released when the arena goes */

/* Takes the document over. Its top-level lists get a line for each item. */
Status json_save(json_t *document, const char *path, Arena *scratch, Error *err);

/* On one line. The text is safe inside an HTML script element. False if it could not be made. */
bool json_write(const json_t *value, Output *output);

#endif
