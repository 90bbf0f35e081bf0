#include "formats/tensorflow/checkpoint/index.h"

#include "formats/protobuf/wire.h"

#include <stdlib.h>
#include <string.h>

#define TABLE_MAGIC UINT64_C(0xdb4775248b80fb57)

enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, MAX_KEY = 4096, MAX_EXPANSION = 32 };
enum { BLOCK_PLAIN, BLOCK_SNAPPY };
enum { SNAPPY_LITERAL, SNAPPY_NEAR_COPY, SNAPPY_COPY, SNAPPY_FAR_COPY };

static bool take_varint(Bytes *rest, uint64_t *value)
{
    return wire_varint(rest, value) == WIRE_WHOLE;
}

static bool take_number(Bytes *rest, int size, uint64_t *value)
{
    Bytes bytes = bytes_take(rest, size);
    *value = little_endian(bytes.data, (int)bytes.size);
    return (int)bytes.size == size;
}

/* One element: `length` bytes of the input, or if `distance` is not 0, of the output that far back. */
static bool snappy_element(Bytes *packed, uint64_t *length, uint64_t *distance)
{
    int tag = bytes_take(packed, 1).data[0], kind = tag & 3, count = tag >> 2;
    *length = count + 1;
    *distance = 0;
    if (kind == SNAPPY_LITERAL) {
        if (count >= 60 && !take_number(packed, count - 59, length))
            return false;
        *length += count >= 60;
        return *length <= packed->size;
    }
    if (!take_number(packed, 1 << (kind - SNAPPY_NEAR_COPY), distance))
        return false;
    if (kind == SNAPPY_NEAR_COPY) {
        *length = 4 + (count & 7);
        *distance |= (uint64_t)(count >> 3) << 8;
    }
    return *distance > 0;
}

bool snappy_expand(Bytes *out, Bytes packed, Arena *arena)
{
    uint64_t size, done = 0;
    if (!take_varint(&packed, &size) || size / MAX_EXPANSION > packed.size)
        return false;
    uint8_t *plain = NEW_ARRAY(arena, uint8_t, size);
    for (uint64_t length, distance; packed.size; done += length) {
        if (!snappy_element(&packed, &length, &distance) || length > size - done || distance > done)
            return false;
        const uint8_t *source = distance ? plain + done - distance : bytes_take(&packed, length).data;
        for (uint64_t i = 0; i < length; i++) /* a copy may overlap itself */
            plain[done + i] = source[i];
    }
    *out = (Bytes){plain, size};
    return done == size;
}

static int compare_keys(const void *left, const void *right)
{
    const Bytes *a = left, *b = right;
    int order = memcmp(a->data, b->data, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* Each key is stored as the length that it shares with the one before, and the rest. */
static bool append_rows(Index *index, Bytes block, Arena *arena)
{
    if (block.size < 4)
        return false;
    uint64_t restarts_size = 4 * (little_endian(block.data + block.size - 4, 4) + 1);
    if (restarts_size > block.size)
        return false;
    block.size -= restarts_size;

    for (Bytes previous = {block.data, 0}; block.size;) {
        uint64_t shared, fresh, value_size;
        if (!take_varint(&block, &shared) || !take_varint(&block, &fresh) ||
            !take_varint(&block, &value_size) || shared > previous.size || fresh > MAX_KEY - shared ||
            fresh > block.size || value_size > block.size - fresh)
            return false;
        uint8_t *key = NEW_ARRAY(arena, uint8_t, shared + fresh);
        memcpy(key, previous.data, shared);
        memcpy(key + shared, bytes_take(&block, fresh).data, fresh);
        previous = (Bytes){key, shared + fresh};
        if (index->count && compare_keys(&index->at[index->count - 1].key, &previous) >= 0)
            return false;
        PUSH(arena, *index, (IndexRow){previous, bytes_take(&block, value_size)});
    }
    return true;
}

/* `handle` holds the block's offset and size. */
static bool append_block(Index *index, Bytes file, Bytes handle, const Crc *crc, Arena *arena)
{
    uint64_t offset, size;
    if (!take_varint(&handle, &offset) || !take_varint(&handle, &size))
        return false;
    bytes_take(&file, offset);
    Bytes block = bytes_take(&file, size);
    if (file.size < TRAILER_SIZE ||
        !crc_matches(crc, (Bytes){block.data, block.size + 1}, little_endian(file.data + 1, 4)))
        return false;
    int compression = file.data[0];
    if (compression != BLOCK_PLAIN && (compression != BLOCK_SNAPPY || !snappy_expand(&block, block, arena)))
        return false;
    return append_rows(index, block, arena);
}

Status index_read(Index *out, Bytes file, const Crc *crc, Arena *arena, Error *err)
{
    *out = (Index){0};
    if (file.size < FOOTER_SIZE || little_endian(file.data + file.size - 8, 8) != TABLE_MAGIC)
        return FAIL(err, GOPT_INVALID, "truncated, or not the index of a checkpoint");

    /* The footer has two handles. The second is of the block that lists the others. */
    Bytes footer = {file.data + file.size - FOOTER_SIZE, FOOTER_SIZE};
    Index blocks = {0};
    uint64_t offset, size;
    bool whole = take_varint(&footer, &offset) && take_varint(&footer, &size) &&
                 append_block(&blocks, file, footer, crc, arena);
    EACH (block, blocks)
        whole = whole && append_block(out, file, block->value, crc, arena);
    return whole ? GOPT_OK : FAIL(err, GOPT_INVALID, "the checkpoint's index is damaged");
}

const IndexRow *index_find(const Index *index, Bytes key)
{
    return index->count ? bsearch(&key, index->at, index->count, sizeof(IndexRow), compare_keys) : NULL;
}
