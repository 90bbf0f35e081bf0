/* protobuf-c, made safe for files from anywhere and cheap for files full of weights. */
#ifndef FORMATS_PROTOBUF_MESSAGE_H
#define FORMATS_PROTOBUF_MESSAGE_H

#include "formats/file.h"

#include <protobuf-c/protobuf-c.h>

/* Unpacks into `arena`, after a scan of the wire format that refuses what protobuf-c mishandles. Large
 * `bytes` fields are not copied: they point into `wire`, which must outlive the message. Unknown fields are
 * kept. */
Status message_unpack(ProtobufCMessage **out, const ProtobufCMessageDescriptor *descriptor, Bytes wire,
                      Arena *arena, Error *err);

/* Streams the message out without a copy of its weights. Fails past protobuf's limit of 2 GiB. */
Status message_write(const ProtobufCMessage *message, Output *output, Error *err);
Status message_measure(size_t *out, const ProtobufCMessage *message, Error *err); /* fails likewise */
Bytes message_pack(const ProtobufCMessage *message, Arena *arena);

NOT_NULL void *message_new(const ProtobufCMessageDescriptor *descriptor, Arena *arena);
NOT_NULL void *message_copy(const void *message, Arena *arena); /* shallow: the way to edit a record */

#endif
