/* Protobuf's text format, which protobuf-c lacks. What a schema does not describe is refused, never dropped.
 */
#ifndef FORMATS_PROTOBUF_TEXT_FORMAT_H
#define FORMATS_PROTOBUF_TEXT_FORMAT_H

#include "formats/protobuf/message.h"

/* The message lives in `arena` and borrows nothing. Errors name the line. */
Status message_parse(ProtobufCMessage **out, const ProtobufCMessageDescriptor *descriptor, Bytes text,
                     Arena *arena, Error *err);

/* For a message that is only read: it does drop the fields that the schema lacks. */
Status message_parse_known(ProtobufCMessage **out, const ProtobufCMessageDescriptor *descriptor, Bytes text,
                           Arena *arena, Error *err);

Status message_print(const ProtobufCMessage *message, Output *output, Error *err);

/* A whole file, as text or binary. `source` is the file that it was made from, or "". Errors name the path.
 */
Status message_save(const ProtobufCMessage *message, bool as_text, const char *path, const char *source,
                    Arena *scratch, Error *err);
Status message_save_memory(Bytes *out, const ProtobufCMessage *message, bool as_text, Arena *arena,
                           Error *err);

#endif
