/* What the files that read and write bindings share. */
#ifndef FORMATS_TENSORFLOW_BINDINGS_H
#define FORMATS_TENSORFLOW_BINDINGS_H

#include "formats/tensorflow/spelling.h"

/* Either way the answer is false if the meaning would not be kept. */
typedef bool BindingReader(const Reading *r, const Binding *b);
typedef bool BindingWriter(const Writing *w, const Binding *b);

/* An attribute that the record left to its default stays out while it has that value, for older consumers.
 * Always true. */
bool tf_put(const Writing *w, const char *name, const Tf__AttrValue *value, bool is_default);
const char *tf_stated_string(const Reading *r, const char *name,
                             const char *otherwise); /* NULL if it is no string */

/* bindings_layout.c */
BindingReader tf_read_layout, tf_read_padding, tf_read_spatial, tf_read_formats;
BindingWriter tf_write_layout, tf_write_padding, tf_write_spatial, tf_write_formats;
bool ints_all_equal(Ints entries, int64_t number);

#endif
