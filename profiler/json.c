#include "profiler/json.h"

#include <math.h>

/* The length of the well-formed character at `at`, or 0. */
static int character_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80)
        return 1;
    int length = at[0] >= 0xf8 ? 0 : at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : at[0] >= 0xc0 ? 2 : 0;
    uint32_t code = at[0] & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

const char *as_utf8(const char *text, Arena *arena)
{
    static const char replacement[] = "\xef\xbf\xbd";
    Text valid = {.arena = arena};
    const char *copied = text;
    for (const char *at = text; *at;) {
        int length = character_length((const unsigned char *)at);
        at += length;
        if (length > 0)
            continue;
        text_append(&valid, copied, at - copied);
        text_append(&valid, replacement, sizeof replacement - 1);
        copied = ++at;
    }
    if (copied == text)
        return text;
    text_printf(&valid, "%s", copied);
    return valid.chars;
}

json_t *json_name(const char *text, Arena *arena)
{
    return json_string(as_utf8(text, arena));
}

json_t *json_finite(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static void drop(json_t **container)
{
    json_decref(*container);
    *container = NULL;
}

void json_push(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) != 0)
        drop(array);
}

void json_put(json_t **object, const char *key, json_t *item)
{
    if (json_object_set_new(*object, key, item) != 0)
        drop(object);
}

static void release(void *value)
{
    json_decref(value);
}

json_t *json_keep(json_t *value, Arena *arena)
{
    arena_defer(arena, release, value);
    return value;
}

/* A '<' can stand only in a string, where its escape means the same. */
static int write_piece(const char *bytes, size_t size, void *output)
{
    for (const char *angle; (angle = memchr(bytes, '<', size));
         size -= angle + 1 - bytes, bytes = angle + 1) {
        output_write(output, bytes, angle - bytes);
        output_print(output, "\\u003c");
    }
    output_write(output, bytes, size);
    return 0;
}

bool json_write(const json_t *value, Output *output)
{
    return value &&
           json_dump_callback(value, write_piece, output, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) == 0;
}

static bool write_by_lines(const json_t *value, Output *output)
{
    if (!json_is_object(json_array_get(value, 0)))
        return json_write(value, output);
    bool written = true;
    for (size_t i = 0; i < json_array_size(value); i++) {
        output_print(output, i ? ",\n" : "[\n");
        written &= json_write(json_array_get(value, i), output);
    }
    output_print(output, "\n]");
    return written;
}

static bool write_members(json_t *object, Output *output, Arena *scratch)
{
    bool written = true;
    const char *key, *before = "{";
    json_t *member;
    json_object_foreach (object, key, member) {
        output_print(output, arena_printf(scratch, "%s\n\"%s\": ", before, key));
        written &= write_by_lines(member, output);
        before = ",";
    }
    output_print(output, "\n}");
    return written;
}

Status json_save(json_t *document, const char *path, Arena *scratch, Error *err)
{
    Output *output;
    json_keep(document, scratch);
    TRY(output_open(&output, scratch, path, err));
    if (!(json_object_size(document) ? write_members(document, output, scratch)
                                     : write_by_lines(document, output)))
        return FAIL(err, GOPT_NO_MEMORY, "%s: no memory to write it", path);
    output_print(output, "\n");
    return output_commit(output, err);
}
