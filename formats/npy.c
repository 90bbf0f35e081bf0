#include "formats/npy.h"

#include "formats/protobuf/wire.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_SIZE = 6, HEADER_ALIGNMENT = 64 };

static const char *const codes[DT_COUNT] = {
    [DT_BOOL] = "b1", [DT_I8] = "i1",  [DT_I16] = "i2", [DT_I32] = "i4",   [DT_I64] = "i8",
    [DT_U8] = "u1",   [DT_U16] = "u2", [DT_U32] = "u4", [DT_U64] = "u8",   [DT_F16] = "f2",
    [DT_F32] = "f4",  [DT_F64] = "f8", [DT_C64] = "c8", [DT_C128] = "c16",
};

typedef struct {
    Type type;
    bool big_endian, column_major;
} Header;

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* The header is a Python dictionary. Gives "" for a key that it lacks. */
static const char *value_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? skip_spaces(at + 1) : "";
}

static Status parse_dtype(Header *header, const char *text, Error *err)
{
    if (*text == '[')
        return FAIL(err, GOPT_INVALID, "holds records, not numbers");
    if (*text != '\'' && *text != '"')
        return FAIL(err, GOPT_INVALID, "its header has no element type");
    const char *code = text + 1 + strspn(text + 1, "<>|=");
    size_t length = strcspn(code, "'\"\n");
    header->big_endian = text[1] == '>';
    for (DType dtype = 0; dtype < DT_COUNT; dtype++) {
        if (codes[dtype] && strlen(codes[dtype]) == length && memcmp(codes[dtype], code, length) == 0) {
            header->type.dtype = dtype;
            return GOPT_OK;
        }
    }
    return FAIL(err, GOPT_INVALID, "holds NumPy's type '%.*s'; convert it to numbers with astype()",
                (int)length, code);
}

static Status parse_shape(Type *type, const char *text, Error *err)
{
    if (*text != '(')
        return FAIL(err, GOPT_INVALID, "its header has no shape");
    for (text = skip_spaces(text + 1); *text != ')'; text += strspn(text, "L, ")) {
        if (!isdigit((unsigned char)*text))
            return FAIL(err, GOPT_INVALID, "its header has a malformed shape");
        if (type->rank == MAX_RANK)
            return FAIL(err, GOPT_INVALID, "has more than %d dimensions", MAX_RANK);
        char *end;
        type->dims[type->rank++] = strtoll(text, &end, 10);
        text = end;
    }
    return type_bytes(type) < 0 ? FAIL(err, GOPT_INVALID, "its shape is too large") : GOPT_OK;
}

static Status parse_header(Header *header, Bytes *rest, Arena *scratch, Error *err)
{
    if (rest->size == 0)
        return FAIL(err, GOPT_INVALID, "the file is empty");
    if (rest->size >= 2 && memcmp(rest->data, "PK", 2) == 0)
        return FAIL(err, GOPT_INVALID, "an archive such as .npz; save the one array with numpy.save()");
    Bytes magic = bytes_take(rest, MAGIC_SIZE), version = bytes_take(rest, 2);
    if (memcmp(magic.data, MAGIC, magic.size) != 0)
        return FAIL(err, GOPT_INVALID, "not a .npy file; write one with numpy.save()");
    if (version.size && (version.data[0] < 1 || version.data[0] > 3))
        return FAIL(err, GOPT_INVALID, "version %d of the .npy format is not known", version.data[0]);

    Bytes prefix = bytes_take(rest, version.size && version.data[0] == 1 ? 2 : 4);
    uint64_t length = little_endian(prefix.data, (int)prefix.size);
    if (rest->size == 0 || rest->size < length)
        return FAIL(err, GOPT_INVALID, "truncated within its header");
    const char *dictionary = arena_string(scratch, (const char *)bytes_take(rest, length).data, length);

    *header = (Header){.column_major = *value_of(dictionary, "fortran_order") == 'T'};
    TRY(parse_dtype(header, value_of(dictionary, "descr"), err));
    return parse_shape(&header->type, value_of(dictionary, "shape"), err);
}

static void copy_from_column_major(Tensor *tensor, const uint8_t *source)
{
    const Type *type = &tensor->type;
    size_t size = dtype_size(type->dtype);
    for (int64_t from = 0, count = tensor_count(tensor); from < count; from++) {
        int64_t to = 0, rest = from;
        for (int axis = 0; axis < type->rank; axis++) {
            to = to * type->dims[axis] + rest % type->dims[axis];
            rest /= type->dims[axis];
        }
        memcpy((uint8_t *)tensor->data + to * size, source + from * size, size);
    }
}

static void swap_bytes(Tensor *tensor)
{
    size_t width = dtype_size(tensor->type.dtype) / (dtype_is_complex(tensor->type.dtype) ? 2 : 1);
    uint8_t *end = (uint8_t *)tensor->data + tensor_bytes(tensor);
    for (uint8_t *number = tensor->data; number < end; number += width) {
        for (size_t i = 0; i < width / 2; i++) {
            uint8_t low = number[i];
            number[i] = number[width - 1 - i];
            number[width - 1 - i] = low;
        }
    }
}

static Status parse_array(Tensor **out, Arena *arena, Bytes file, Error *err)
{
    Header header;
    TRY(parse_header(&header, &file, arena, err));
    size_t size = type_bytes(&header.type);
    if (file.size < size)
        return FAIL(err, GOPT_INVALID, "truncated: %s takes %zu bytes, and there are %zu",
                    type_text(&header.type).chars, size, file.size);

    Tensor *tensor = *out = tensor_new(arena, header.type);
    if (header.column_major)
        copy_from_column_major(tensor, file.data);
    else if (size)
        memcpy(tensor->data, file.data, size);
    if (header.big_endian)
        swap_bytes(tensor);
    for (size_t i = 0; header.type.dtype == DT_BOOL && i < size; i++)
        ((uint8_t *)tensor->data)[i] = ((uint8_t *)tensor->data)[i] != 0;
    return GOPT_OK;
}

Status npy_read(Tensor **out, Arena *arena, const char *path, Error *err)
{
    *out = NULL;
    Arena *scratch = arena_child(arena);
    Bytes file;
    Status status = file_map(&file, scratch, path, err);
    if (status == GOPT_OK && (status = parse_array(out, arena, file, err)) != GOPT_OK)
        error_prefix(err, "%s", path);
    arena_free(scratch);
    return status;
}

static const Tensor *widened(const Tensor *tensor, Arena *arena)
{
    Tensor *wide = tensor_new(arena, type_shaped(DT_F32, tensor->type.rank, tensor->type.dims));
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        tensor_set_float(wide, i, tensor_float(tensor, i));
    return wide;
}

static Text header_for(const Type *type, Arena *arena)
{
    Text text = {.arena = arena};
    text_append(&text, MAGIC "\1\0\0\0", MAGIC_SIZE + 4);
    text_printf(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                dtype_size(type->dtype) == 1 ? '|' : '<', codes[type->dtype]);
    for (int axis = 0; axis < type->rank; axis++)
        text_printf(&text, "%s%lld", axis ? ", " : "", (long long)type->dims[axis]);
    text_printf(&text, "%s), }", type->rank == 1 ? "," : "");
    text_printf(&text, "%*s\n", (int)(HEADER_ALIGNMENT - 1 - text.length % HEADER_ALIGNMENT), "");

    size_t length = text.length - MAGIC_SIZE - 4;
    text.chars[MAGIC_SIZE + 2] = (char)(length & 0xff);
    text.chars[MAGIC_SIZE + 3] = (char)(length >> 8);
    return text;
}

Status npy_write(const Tensor *tensor, const char *path, Arena *scratch, Error *err)
{
    if (tensor->type.dtype == DT_BF16)
        tensor = widened(tensor, scratch);
    if (!codes[tensor->type.dtype])
        return FAIL(err, GOPT_UNSUPPORTED, "%s: a .npy file cannot hold a value of type %s", path,
                    dtype_name(tensor->type.dtype));
    Text header = header_for(&tensor->type, scratch);
    Output *output;
    TRY(output_open(&output, scratch, path, err));
    output_write(output, header.chars, header.length);
    output_write(output, tensor->data, tensor_bytes(tensor));
    return output_commit(output, err);
}
