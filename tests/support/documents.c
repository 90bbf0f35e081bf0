#include "support/documents.h"

#include "profiler/json.h"

#include <stdlib.h>

json_t *parse_json(const char *text)
{
    json_t *json = json_loads(text, 0, NULL);
    assert_non_null(json);
    return json_keep(json, test_arena());
}

json_t *json_at(const json_t *root, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *inner = json_is_array(root) ? json_array_get(root, strtoul(path, NULL, 10))
                                        : json_object_get(root, arena_string(test_arena(), path, length));
    if (!inner)
        fail_msg("the JSON has no %s", path);
    return path[length] ? json_at(inner, path + length + 1) : inner;
}

double number_at(const json_t *root, const char *path)
{
    assert_true(json_is_number(json_at(root, path)));
    return json_number_value(json_at(root, path));
}

const char *text_at(const json_t *root, const char *path)
{
    const json_t *value = json_at(root, path);
    if (json_is_string(value))
        return json_string_value(value);
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    arena_defer(test_arena(), free, text);
    return text;
}
