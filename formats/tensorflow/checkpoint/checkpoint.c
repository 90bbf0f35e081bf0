#include "formats/tensorflow/checkpoint/checkpoint.h"

#include "formats/protobuf/message.h"
#include "formats/sniff.h"
#include "formats/tensorflow/checkpoint/bundle.pb-c.h"
#include "formats/tensorflow/graphdef.h"

#include <stdlib.h>
#include <string.h>

enum { WHOLE_AXIS = -1 };

/* A part of a tensor. */
typedef struct {
    int64_t start[MAX_RANK];
    Type type;
} Box;

static Status add_file(Checkpoint *checkpoint, const char *prefix, const char *suffix, Error *err)
{
    CheckpointFile file = {arena_printf(checkpoint->arena, "%s%s", prefix, suffix), suffix};
    TRY(file_map(&file.bytes, checkpoint->arena, file.path, err));
    if (file_pointer_advice(file.bytes))
        return FAIL(err, GOPT_INVALID, "%s: %s", file.path, file_pointer_advice(file.bytes));
    PUSH(checkpoint->arena, checkpoint->files, file);
    return GOPT_OK;
}

static Status read_index(Checkpoint *checkpoint, int *shards, Error *err)
{
    TRY(index_read(&checkpoint->index, checkpoint->files.at[0].bytes, checkpoint->crc, checkpoint->arena,
                   err));
    const IndexRow *row = index_find(&checkpoint->index, bytes_of_text(""));
    if (!row)
        return FAIL(err, GOPT_INVALID, "the checkpoint's index has no header");
    ProtobufCMessage *message;
    TRY(message_unpack(&message, &tf__bundle_header__descriptor, row->value, checkpoint->arena, err));
    const Tf__BundleHeader *header = (Tf__BundleHeader *)message;
    *shards = header->num_shards;
    return header->is_big_endian ? FAIL(err, GOPT_UNSUPPORTED, "the checkpoint is big-endian") : GOPT_OK;
}

Status checkpoint_open(Checkpoint **out, const char *prefix, Arena *arena, Error *err)
{
    *out = NULL;
    if (!path_exists(arena_printf(arena, "%s.index", prefix)))
        return GOPT_OK;
    Checkpoint *checkpoint = NEW(arena, Checkpoint);
    *checkpoint = (Checkpoint){arena, crc_new(arena)};
    TRY(add_file(checkpoint, prefix, ".index", err));

    int shards = 0;
    Status status = read_index(checkpoint, &shards, err);
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "%s.index", prefix);
    for (int shard = 0; shard < shards; shard++)
        TRY(add_file(checkpoint, prefix, arena_printf(arena, ".data-%05d-of-%05d", shard, shards), err));
    *out = checkpoint;
    return GOPT_OK;
}

/* Gives NULL if the key is absent. */
static Status find_entry(const Tf__BundleEntry **out, const Checkpoint *checkpoint, Bytes key, Error *err)
{
    const IndexRow *row = index_find(&checkpoint->index, key);
    ProtobufCMessage *entry = NULL;
    if (row)
        TRY(message_unpack(&entry, &tf__bundle_entry__descriptor, row->value, checkpoint->arena, err));
    *out = (Tf__BundleEntry *)entry;
    return GOPT_OK;
}

static Status entry_data(const uint8_t **out, const Checkpoint *checkpoint, const Tf__BundleEntry *entry,
                         const Type *type, Error *err)
{
    if (entry->shard_id < 0 || entry->shard_id >= checkpoint->files.count - 1 ||
        entry->size != (uint64_t)type_bytes(type))
        return FAIL(err, GOPT_INVALID, "its entry in the index is damaged");
    const CheckpointFile *shard = &checkpoint->files.at[1 + entry->shard_id];
    if (entry->offset > shard->bytes.size || entry->size > shard->bytes.size - entry->offset)
        return FAIL(err, GOPT_INVALID, "%s is truncated", shard->path);
    *out = shard->bytes.data + entry->offset;
    if (!crc_matches(checkpoint->crc, (Bytes){*out, entry->size}, entry->crc32c))
        return FAIL(err, GOPT_INVALID, "%s is damaged, or belongs to another index", shard->path);
    return GOPT_OK;
}

static bool box_narrow(Box *box, int axis, int64_t start, int64_t length)
{
    if (length == WHOLE_AXIS)
        return start == 0;
    if (start < 0 || length < 0 || start > box->type.dims[axis] - length)
        return false;
    box->start[axis] = start;
    box->type.dims[axis] = length;
    return true;
}

static bool box_narrow_by_text(Box *box, const char *slice)
{
    char *at = (char *)slice;
    for (int axis = 0; axis < box->type.rank; axis++)
        if (strtoll(at, &at, 10) != box->type.dims[axis])
            return false;
    for (int axis = 0; axis < box->type.rank; axis++) {
        at += strspn(at, " :");
        if (*at == '-') {
            at++;
            continue;
        }
        int64_t start = strtoll(at, &at, 10);
        if (*at != ',' || !box_narrow(box, axis, start, strtoll(at + 1, &at, 10)))
            return false;
    }
    return *at == '\0';
}

/* In a code that sorts as the numbers do: as many ones as there are bytes, a zero, and the number. */
static void append_ordered(Text *key, int64_t number)
{
    uint8_t bytes[10] = {number == WHOLE_AXIS ? 0x7f : 0};
    int size = 1;
    if (number != WHOLE_AXIS) {
        while (size < 10 && number >> (7 * size - 1))
            size++;
        for (int i = 0; i < size && i < 8; i++)
            bytes[size - 1 - i] = (uint8_t)(number >> 8 * i);
        for (int bit = 0; bit < size; bit++)
            bytes[bit / 8] |= 0x80 >> bit % 8;
    }
    text_append(key, bytes, size);
}

/* Narrows `box` to a stored slice, and finds that slice's own entry. */
static Status find_slice(const Tf__BundleEntry **out, Box *box, const Checkpoint *checkpoint,
                         const char *name, const Tf__BundleSlice *slice, Error *err)
{
    Text key = {.arena = checkpoint->arena};
    text_append(&key, "", 1);
    text_append(&key, name, strlen(name));
    text_append(&key, (uint8_t[]){0, 1, 1, (uint8_t)box->type.rank}, 4);
    bool fits = slice->n_extent == (size_t)box->type.rank;
    for (int axis = 0; fits && axis < box->type.rank; axis++) {
        const Tf__BundleExtent *extent = slice->extent[axis];
        int64_t length = extent->has_length ? extent->length : WHOLE_AXIS;
        fits = box_narrow(box, axis, extent->start, length);
        append_ordered(&key, extent->start);
        append_ordered(&key, length);
    }
    TRY(find_entry(out, checkpoint, (Bytes){(uint8_t *)key.chars, key.length}, err));
    return fits && *out ? GOPT_OK : FAIL(err, GOPT_INVALID, "the index lacks one of its slices");
}

static Box box_overlap(const Box *a, const Box *b)
{
    Box both = *a;
    for (int axis = 0; axis < both.type.rank; axis++) {
        int64_t a_end = a->start[axis] + a->type.dims[axis], b_end = b->start[axis] + b->type.dims[axis];
        int64_t start = a->start[axis] > b->start[axis] ? a->start[axis] : b->start[axis];
        int64_t end = a_end < b_end ? a_end : b_end;
        both.start[axis] = start;
        both.type.dims[axis] = end > start ? end - start : 0;
    }
    return both;
}

/* Where element `index` of `part` lies in `box`, in bytes. */
static int64_t box_offset(const Box *box, const Box *part, int64_t index)
{
    int64_t offset = 0, stride = (int64_t)dtype_size(box->type.dtype);
    for (int axis = box->type.rank - 1; axis >= 0; axis--) {
        offset += (part->start[axis] + index % part->type.dims[axis] - box->start[axis]) * stride;
        index /= part->type.dims[axis];
        stride *= box->type.dims[axis];
    }
    return offset;
}

/* A stored slice, or a whole tensor, that has some of what is wanted. */
typedef struct {
    Box box;
    const uint8_t *data;
} Piece;

static void copy_overlap(Tensor *tensor, const Box *wanted, const Piece *piece)
{
    Box both = box_overlap(wanted, &piece->box);
    int64_t row = both.type.rank ? both.type.dims[both.type.rank - 1] : 1;
    for (int64_t index = 0, count = type_count(&both.type); index < count; index += row)
        memcpy((uint8_t *)tensor->data + box_offset(wanted, &both, index),
               piece->data + box_offset(&piece->box, &both, index), row * dtype_size(both.type.dtype));
}

static Status assemble(const Tensor **out, const Checkpoint *checkpoint, const char *key,
                       const Tf__BundleEntry *entry, const Box *whole, const Box *wanted, Error *err)
{
    LIST(Piece) pieces = {0};
    int64_t missing = type_count(&wanted->type);
    for (size_t i = 0; missing > 0 && i < (entry->n_slices ? entry->n_slices : 1); i++) {
        Piece piece = {*whole};
        const Tf__BundleEntry *stored = entry;
        if (entry->n_slices)
            TRY(find_slice(&stored, &piece.box, checkpoint, key, entry->slices[i], err));
        Box both = box_overlap(wanted, &piece.box);
        if (type_count(&both.type) == 0)
            continue;
        TRY(entry_data(&piece.data, checkpoint, stored, &piece.box.type, err));
        PUSH(checkpoint->arena, pieces, piece);
        missing -= type_count(&both.type);
    }
    if (missing)
        return FAIL(err, GOPT_INVALID, "its slices do not add up to it");

    if (pieces.count == 1 && types_identical(&pieces.at[0].box.type, &wanted->type)) {
        *out = tensor_view(checkpoint->arena, wanted->type, pieces.at[0].data);
        return GOPT_OK;
    }
    Tensor *tensor = tensor_new(checkpoint->arena, wanted->type);
    EACH (piece, pieces)
        copy_overlap(tensor, wanted, piece);
    *out = tensor;
    return GOPT_OK;
}

Status checkpoint_tensor(const Tensor **out, const Checkpoint *checkpoint, const char *key, const char *slice,
                         Error *err)
{
    *out = NULL;
    const Tf__BundleEntry *entry = NULL;
    if (*key)
        TRY(find_entry(&entry, checkpoint, bytes_of_text(key), err));
    if (!entry || !dtype_size(dtype_from_tensorflow(entry->dtype)))
        return GOPT_OK;

    Box whole = {.type = type_from_shape(dtype_from_tensorflow(entry->dtype), entry->shape)}, wanted = whole;
    if (type_bytes(&whole.type) < 0)
        return FAIL(err, GOPT_INVALID, "its shape is invalid or too large");
    if (*slice && !box_narrow_by_text(&wanted, slice))
        return FAIL(err, GOPT_INVALID, "'%s' is not a slice of %s", slice, type_text(&whole.type).chars);
    return assemble(out, checkpoint, key, entry, &whole, &wanted, err);
}
