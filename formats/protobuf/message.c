/* The scan makes a slim copy of the wire in which each large `bytes` field holds a Bytes that points at the
 * original. protobuf-c unpacks that copy, and the fields are then pointed at the original too. */
#include "formats/protobuf/message.h"

#include "formats/protobuf/field.h"

#include <limits.h>
#include <string.h>

enum {
    LIFTED_SIZE = sizeof(Bytes), /* anything this long is lifted, so this length marks a lifted field */
    PADDED_LENGTH = 5,           /* a length takes all five bytes, so that it can be filled in afterwards */
    MAX_FIELDS = 256             /* of a schema's message */
};

typedef struct {
    const uint8_t *start; /* of the wire */
    uint8_t *slim;        /* NULL while only measuring */
    size_t length;
    int messages;
    Error *err;
} Scan;

static Status scan_message(Scan *scan, const ProtobufCMessageDescriptor *descriptor, Bytes wire, int depth);

static void emit(Scan *scan, const void *bytes, size_t size)
{
    if (scan->slim)
        memcpy(scan->slim + scan->length, bytes, size);
    scan->length += size;
}

static Status damaged(const Scan *scan, const WireField *at, const char *owner, const char *fault)
{
    return FAIL(scan->err, GOPT_INVALID, "damaged at byte %td: '%s' %s", at->tag.data - scan->start, owner,
                fault);
}

static bool packs_whole_elements(const Field *field, Bytes payload)
{
    if (field_wire_type(field) != WIRE_VARINT)
        return payload.size % field_size(field) == 0;
    for (uint64_t value; payload.size;)
        if (wire_varint(&payload, &value) != WIRE_WHOLE)
            return false;
    return true;
}

static const char *field_fault(const Field *field, const WireField *found)
{
    if (found->type == WIRE_SIZED && field_is_repeated(field) && field_wire_type(field) != WIRE_SIZED)
        return packs_whole_elements(field, found->payload) ? NULL : "ends within a number";
    if (found->type != field_wire_type(field))
        return "has the wrong type";
    if (field->type == PROTOBUF_C_TYPE_STRING && memchr(found->payload.data, 0, found->payload.size))
        return "has a NUL in its text";
    return NULL;
}

static Status scan_submessage(Scan *scan, const Field *field, const WireField *found, int depth)
{
    if (depth == MAX_MESSAGE_DEPTH)
        return FAIL(scan->err, GOPT_INVALID, "messages nest more than %d deep at byte %td", MAX_MESSAGE_DEPTH,
                    found->tag.data - scan->start);
    emit(scan, found->tag.data, found->tag.size);
    size_t prefix = scan->length;
    scan->length += PADDED_LENGTH;
    TRY(scan_message(scan, field->descriptor, found->payload, depth + 1));

    size_t size = scan->length - prefix - PADDED_LENGTH;
    for (int i = 0; scan->slim && i < PADDED_LENGTH; i++)
        scan->slim[prefix + i] = (size >> 7 * i & 0x7f) | (i < PADDED_LENGTH - 1 ? 0x80 : 0);
    return GOPT_OK;
}

static Status scan_field(Scan *scan, const Field *field, const WireField *found, const uint8_t *end,
                         int depth)
{
    const char *fault = field ? field_fault(field, found) : NULL;
    if (fault)
        return damaged(scan, found, field->name, fault);
    if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
        return scan_submessage(scan, field, found, depth);

    if (field && field->type == PROTOBUF_C_TYPE_BYTES && found->payload.size >= LIFTED_SIZE) {
        emit(scan, found->tag.data, found->tag.size);
        emit(scan, &(uint8_t){LIFTED_SIZE}, 1);
        emit(scan, &found->payload, LIFTED_SIZE);
    } else {
        emit(scan, found->tag.data, end - found->tag.data);
    }
    return GOPT_OK;
}

static Status truncated(const Scan *scan, const WireField *found, const uint8_t *end)
{
    if (found->type != WIRE_SIZED || !found->payload.data)
        return FAIL(scan->err, GOPT_INVALID, "truncated: it ends within a field, at byte %td",
                    end - scan->start);
    return FAIL(scan->err, GOPT_INVALID, "truncated: the field at byte %td has %zu of its %llu bytes",
                found->tag.data - scan->start, found->payload.size, (unsigned long long)found->value);
}

static Status scan_message(Scan *scan, const ProtobufCMessageDescriptor *descriptor, Bytes wire, int depth)
{
    bool seen[MAX_FIELDS] = {0};
    for (int parts = 0; wire.size;) {
        WireField found;
        WireState state = wire_field(&wire, &found);
        if (state == WIRE_CUT_SHORT && depth == 0)
            return truncated(scan, &found, wire.data + wire.size);
        if (state != WIRE_WHOLE)
            return damaged(scan, &found, descriptor->short_name, "holds something that is not a field");

        const Field *field = protobuf_c_message_descriptor_get_field(descriptor, found.number);
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE && !field_is_repeated(field)) {
            bool *was_seen = &seen[(field - descriptor->fields) % MAX_FIELDS];
            if (*was_seen)
                return damaged(scan, &found, field->name, "occurs twice");
            *was_seen = true;
        }
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            TRY(count_message(&parts, &scan->messages, descriptor, scan->err));
        TRY(scan_field(scan, field, &found, wire.data, depth));
    }
    return GOPT_OK;
}

static void point_at_original(ProtobufCBinaryData *field)
{
    if (field->len != LIFTED_SIZE)
        return;
    Bytes original;
    memcpy(&original, field->data, LIFTED_SIZE);
    *field = (ProtobufCBinaryData){original.size, (uint8_t *)original.data};
}

static void restore_lifted(ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    for (unsigned index = 0; index < descriptor->n_fields; index++) {
        const Field *field = &descriptor->fields[index];
        if (field->type != PROTOBUF_C_TYPE_BYTES && field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        void *elements = field_elements(message, field);
        for (size_t i = 0, count = field_count(message, field); i < count; i++) {
            if (field->type == PROTOBUF_C_TYPE_BYTES)
                point_at_original((ProtobufCBinaryData *)elements + i);
            else
                restore_lifted(((ProtobufCMessage **)elements)[i]);
        }
    }
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, 1, size);
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

Status message_unpack(ProtobufCMessage **out, const ProtobufCMessageDescriptor *descriptor, Bytes wire,
                      Arena *arena, Error *err)
{
    *out = NULL;
    if (wire.size > INT_MAX)
        return FAIL(err, GOPT_INVALID, "%zu bytes are past protobuf's limit of 2 GiB", wire.size);
    Scan measure = {.start = wire.data, .err = err};
    TRY(scan_message(&measure, descriptor, wire, 0));

    Arena *scratch = arena_child(arena);
    Scan copy = {.start = wire.data, .slim = NEW_ARRAY(scratch, uint8_t, measure.length), .err = err};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    if (scan_message(&copy, descriptor, wire, 0) == GOPT_OK)
        *out = protobuf_c_message_unpack(descriptor, &allocator, copy.length, copy.slim);
    arena_free(scratch);
    if (!*out)
        return FAIL(err, GOPT_INVALID, "damaged: not a valid %s", descriptor->short_name);
    restore_lifted(*out);
    return GOPT_OK;
}

typedef struct {
    ProtobufCBuffer base;
    Output *output;
} OutputBuffer;

static void append_to_output(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    output_write(((OutputBuffer *)buffer)->output, bytes, size);
}

Status message_measure(size_t *out, const ProtobufCMessage *message, Error *err)
{
    size_t size = *out = protobuf_c_message_get_packed_size(message);
    if (size > INT_MAX)
        return FAIL(err, GOPT_INVALID, "the %s would take %zu bytes, past protobuf's limit of 2 GiB",
                    message->descriptor->short_name, size);
    return GOPT_OK;
}

Status message_write(const ProtobufCMessage *message, Output *output, Error *err)
{
    size_t size;
    TRY(message_measure(&size, message, err));
    output_reserve(output, size);
    OutputBuffer buffer = {{append_to_output}, output};
    protobuf_c_message_pack_to_buffer(message, &buffer.base);
    return GOPT_OK;
}

Bytes message_pack(const ProtobufCMessage *message, Arena *arena)
{
    uint8_t *wire = NEW_ARRAY(arena, uint8_t, protobuf_c_message_get_packed_size(message));
    return (Bytes){wire, protobuf_c_message_pack(message, wire)};
}

void *message_new(const ProtobufCMessageDescriptor *descriptor, Arena *arena)
{
    void *message = arena_alloc(arena, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

void *message_copy(const void *message, Arena *arena)
{
    return arena_copy(arena, message, ((const ProtobufCMessage *)message)->descriptor->sizeof_message);
}
