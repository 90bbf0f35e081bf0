#include "formats/protobuf/text_format.h"

#include "formats/protobuf/field.h"
#include "graph/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NUMBER_SIZE = 40 };

static void put(Output *output, const char *text)
{
    output_write(output, text, strlen(text));
}

static void put_quoted(Output *output, const uint8_t *bytes, size_t size)
{
    static const char letters[256] = {
        ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\''] = '\'', ['\\'] = '\\'};
    char chunk[4096] = {'"'};
    size_t used = 1;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i];
        if (letters[byte]) {
            chunk[used++] = '\\';
            chunk[used++] = letters[byte];
        } else if (byte < ' ' || byte > '~') {
            chunk[used++] = '\\';
            for (int shift = 6; shift >= 0; shift -= 3)
                chunk[used++] = (char)('0' + (byte >> shift & 7));
        } else {
            chunk[used++] = (char)byte;
        }
        if (used + 4 > sizeof chunk) {
            output_write(output, chunk, used);
            used = 0;
        }
    }
    output_write(output, chunk, used);
    put(output, "\"");
}

static const char *word_for(char *text, const Field *field, const void *element)
{
    if (field->type == PROTOBUF_C_TYPE_BOOL)
        return *(const protobuf_c_boolean *)element ? "true" : "false";
    if (field->type == PROTOBUF_C_TYPE_ENUM) {
        const ProtobufCEnumValue *value =
            protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)element);
        if (value)
            return value->name;
    }

    bool is_wide = field_size(field) == 8;
    if (field_is_unsigned(field))
        snprintf(text, NUMBER_SIZE, "%" PRIu64,
                 is_wide ? *(const uint64_t *)element : *(const uint32_t *)element);
    else
        snprintf(text, NUMBER_SIZE, "%" PRId64,
                 is_wide ? *(const int64_t *)element : *(const int32_t *)element);
    return text;
}

static void put_scalar(Output *output, const Field *field, const void *element)
{
    char number[NUMBER_SIZE];
    const ProtobufCBinaryData *bytes = element;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        put_quoted(output, *(const uint8_t *const *)element, strlen(*(const char *const *)element));
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        put_quoted(output, bytes->data, bytes->len);
    else if (field->type == PROTOBUF_C_TYPE_FLOAT)
        put(output, number_text(*(const float *)element, true).chars);
    else if (field->type == PROTOBUF_C_TYPE_DOUBLE)
        put(output, number_text(*(const double *)element, false).chars);
    else
        put(output, word_for(number, field, element));
}

static void put_indented(Output *output, int depth, const char *text)
{
    for (int level = 0; level < depth; level++)
        put(output, "  ");
    put(output, text);
}

static Status put_fields(Output *output, const ProtobufCMessage *message, int depth, Error *err)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    if (message->n_unknown_fields)
        return FAIL(err, GOPT_UNSUPPORTED,
                    "field %" PRIu32 " of a %s is not known by name, so only a binary file can hold it",
                    message->unknown_fields[0].tag, descriptor->short_name);

    for (unsigned index = 0; index < descriptor->n_fields; index++) {
        const Field *field = &descriptor->fields[index];
        const char *element = field_elements(message, field);
        for (size_t left = field_count(message, field); left; left--, element += field_size(field)) {
            put_indented(output, depth, field->name);
            if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
                put(output, " {\n");
                TRY(put_fields(output, *(ProtobufCMessage *const *)element, depth + 1, err));
                put_indented(output, depth, "}");
            } else {
                put(output, ": ");
                put_scalar(output, field, element);
            }
            put(output, "\n");
        }
    }
    return GOPT_OK;
}

Status message_print(const ProtobufCMessage *message, Output *output, Error *err)
{
    return put_fields(output, message, 0, err);
}

Status message_save(const ProtobufCMessage *message, bool as_text, const char *path, const char *source,
                    Arena *scratch, Error *err)
{
    Output *output;
    TRY(output_open(&output, scratch, path, err));
    output_comes_from(output, source);
    Status status = as_text ? message_print(message, output, err) : message_write(message, output, err);
    return status == GOPT_OK ? output_commit(output, err) : FAIL_IN(err, status, "%s", path);
}

Status message_save_memory(Bytes *out, const ProtobufCMessage *message, bool as_text, Arena *arena,
                           Error *err)
{
    if (!as_text) {
        size_t size;
        TRY(message_measure(&size, message, err));
        *out = message_pack(message, arena);
        return GOPT_OK;
    }
    Text *text = arena_copy(arena, &(Text){.arena = arena}, sizeof *text);
    TRY(message_print(message, output_into(text), err));
    *out = (Bytes){(const uint8_t *)(text->length ? text->chars : ""), text->length};
    return GOPT_OK;
}
