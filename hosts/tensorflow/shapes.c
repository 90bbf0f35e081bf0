/* TensorFlow describes each result in a TensorProperties message, of which only the shape is read here. */
#include "grappler.h"

#include <stdlib.h>

enum { VARINT = 0, SIZED = 2 };
enum { PROPERTIES_SHAPE = 2, SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3, DIM_SIZE = 1 };

typedef struct {
    const uint8_t *at, *end;
} Wire;

typedef struct {
    uint64_t value;
    Wire payload;
} Field;

static uint64_t take_varint(Wire *wire)
{
    uint64_t value = 0;
    for (int shift = 0; wire->at < wire->end && shift < 64; shift += 7) {
        value |= (uint64_t)(*wire->at & 0x7f) << shift;
        if (*wire->at++ < 0x80)
            break;
    }
    return value;
}

/* The next field of that number. These messages have none of a fixed width. */
static bool take_field(Wire *wire, uint64_t number, Field *field)
{
    while (wire->at < wire->end) {
        uint64_t tag = take_varint(wire), value = take_varint(wire), size = tag % 8 == SIZED ? value : 0;
        if ((tag % 8 != SIZED && tag % 8 != VARINT) || size > (size_t)(wire->end - wire->at))
            return false;
        *field = (Field){value, {wire->at, wire->at + size}};
        wire->at += size;
        if (tag / 8 == number)
            return true;
    }
    return false;
}

static void read_shape(const TfBuffer *properties, gopt_type *type)
{
    Wire wire = {properties->data, (const uint8_t *)properties->data + properties->size};
    Field shape, dim, size;
    if (!take_field(&wire, PROPERTIES_SHAPE, &shape))
        return;
    wire = shape.payload;
    if (take_field(&wire, SHAPE_UNKNOWN_RANK, &dim) && dim.value)
        return;
    int rank = 0;
    for (; take_field(&shape.payload, SHAPE_DIM, &dim); rank++) {
        if (rank == GOPT_MAX_RANK)
            return;
        type->sizes[rank] = take_field(&dim.payload, DIM_SIZE, &size) ? (int64_t)size.value : 0;
    }
    type->rank = rank;
}

void shapes_tell(void *context, const char *node, int port, gopt_type *type)
{
    const Shapes *shapes = context;
    int count = 0;
    shapes->tf->count_results(shapes->properties, node, &count, shapes->status);
    if (port >= count)
        return;
    TfBuffer *buffers = calloc(port + 1, sizeof *buffers), **places = calloc(port + 1, sizeof(TfBuffer *));
    if (buffers && places) {
        for (int i = 0; i <= port; i++)
            places[i] = &buffers[i];
        shapes->tf->list_results(shapes->properties, node, places, port + 1, shapes->status);
        if (buffers[port].data)
            read_shape(&buffers[port], type);
        for (int i = 0; i <= port; i++)
            if (buffers[i].release)
                buffers[i].release((void *)buffers[i].data, buffers[i].size);
    }
    free((void *)places);
    free(buffers);
}
