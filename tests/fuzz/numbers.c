/* Changing bytes at random seldom leaves a text valid. So half of the mutations of a text replace a whole
 * number in it by one at an edge, which takes the input past the parser, to the shape rules and kernels. */
#include "graph/random.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static bool starts_number(const uint8_t *data, size_t at)
{
    return (isdigit(data[at]) || data[at] == '-') && data[at - 1] && strchr(" ,[{(=", data[at - 1]);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static const char *const edges[] = {"0",
                                        "0",
                                        "1",
                                        "2",
                                        "3",
                                        "7",
                                        "-1",
                                        "-2",
                                        "65536",
                                        "2147483647",
                                        "-2147483648",
                                        "4294967296",
                                        "1099511627776",
                                        "4611686018427387904",
                                        "9223372036854775807",
                                        "-9223372036854775808"};
    uint64_t state = seed;
    size_t start = 0, seen = 0;
    for (size_t at = 1; at < size; at++)
        if (starts_number(data, at) && random_next(&state) % ++seen == 0)
            start = at;
    const char *edge = edges[random_next(&state) % (sizeof edges / sizeof *edges)];
    size_t length = strlen(edge), end = start + 1;
    if (!start || memchr(data, 0, size) || size + length > room || random_next(&state) % 2)
        return LLVMFuzzerMutate(data, size, room);
    while (end < size && isdigit(data[end]))
        end++;
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, edge, length); // NOLINT(bugprone-not-null-terminated-result): it goes inside a text
    return size - (end - start) + length;
}
