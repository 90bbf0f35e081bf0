#include "formats/text_limits.h"

#include "graph/limits.h"

#include <string.h>

enum { MAX_TEXT_GIBIBYTES = 8, SHORTEST_NODE = sizeof "a=b" };

/* A name and a `=`, with no string, comment or bracket before it. */
static bool starts_own_node(const uint8_t *at, const uint8_t *end)
{
    static const bool ends_names[256] = {['='] = 1, ['"'] = 1, ['#'] = 1, ['('] = 1, ['{'] = 1, ['}'] = 1};
    while (at < end && !ends_names[*at])
        at++;
    return at < end && *at == '=';
}

static bool starts_protobuf_node(const uint8_t *at, const uint8_t *end)
{
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return bytes_start_with((Bytes){at, end - at}, "node {");
}

Status text_check_limits(Bytes text, FileKind kind, Error *err)
{
    if (text.size > (uint64_t)MAX_TEXT_GIBIBYTES << 30)
        return FAIL(err, GOPT_INVALID, "%zu bytes are past the limit of %d GiB for a text", text.size,
                    MAX_TEXT_GIBIBYTES);
    if (text.size / SHORTEST_NODE < MAX_NODES)
        return GOPT_OK;

    int nodes = 0;
    for (const uint8_t *line = text.data, *last = line + text.size, *end; line < last; line = end + 1) {
        end = memchr(line, '\n', last - line);
        end = end ? end : last - 1;
        nodes += (kind == FILE_TEXT_FORM ? starts_own_node : starts_protobuf_node)(line, end);
        if (nodes > MAX_NODES)
            return FAIL(err, GOPT_INVALID, "it has more than %d nodes, which is the limit", MAX_NODES);
    }
    return GOPT_OK;
}
