#include "support/fences.h"

#include "support/testing.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD = 0xff, GUARD_BYTES = 256 }; /* four of them are a NaN */

typedef struct {
    Tensor tensor;
    unsigned char *mapping;
    size_t open_bytes;
} Fenced;

static void unmap(void *object)
{
    const Fenced *fenced = object;
    munmap(fenced->mapping, fenced->open_bytes + sysconf(_SC_PAGESIZE));
}

static Fenced *fence(const Tensor *tensor, Arena *arena)
{
    size_t page = sysconf(_SC_PAGESIZE), bytes = tensor->data ? tensor_bytes(tensor) : 0;
    Fenced *fenced = NEW(arena, Fenced);
    fenced->open_bytes = ((bytes + GUARD_BYTES) / page + 1) * page;
    fenced->mapping =
        mmap(NULL, fenced->open_bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(fenced->mapping, MAP_FAILED);
    arena_defer(arena, unmap, fenced);
    memset(fenced->mapping, GUARD, fenced->open_bytes);
    mprotect(fenced->mapping + fenced->open_bytes, page, PROT_NONE);
    fenced->tensor = (Tensor){tensor->type, fenced->mapping + fenced->open_bytes - bytes};
    return fenced;
}

static const Tensor *fence_operand(const Tensor *operand, Arena *arena)
{
    Fenced *fenced = fence(operand, arena);
    if (operand->data)
        memcpy(fenced->tensor.data, operand->data, tensor_bytes(operand));
    mprotect(fenced->mapping, fenced->open_bytes, PROT_READ);
    return &fenced->tensor;
}

Status run_fenced(const Backend *backend, void *state, Call *call, bool *taken)
{
    int operands = call->node->operands.count, results = call->node->results.count;
    const Tensor **in = NEW_ARRAY(call->scratch, const Tensor *, operands);
    Tensor **out = NEW_ARRAY(call->scratch, Tensor *, results);
    for (int slot = 0; slot < operands; slot++)
        in[slot] = call->in[slot] ? fence_operand(call->in[slot], call->scratch) : NULL;
    for (int port = 0; port < results; port++)
        out[port] = &fence(call->out[port], call->scratch)->tensor;
    Call inner = *call;
    inner.in = in;
    inner.out = out;
    inner.borrow = NULL;
    TRY(backend->run(state, &inner, taken));
    for (int port = 0; *taken && port < results; port++) {
        for (int back = 1; back <= GUARD_BYTES; back++)
            assert_int_equal(((const unsigned char *)out[port]->data)[-back], GUARD);
        memcpy(call->out[port]->data, out[port]->data, tensor_bytes(out[port]));
    }
    return GOPT_OK;
}
