/* Common subexpressions and duplicate weights. */
#include "graph/edit.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"

#include <string.h>

enum { SAMPLE_BYTES = 64 };

typedef struct {
    uint64_t hash;
    Node *node;
} Slot;

/* At most half full. */
typedef struct {
    Slot *slots;
    size_t capacity;
} Seen;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t mix_bytes(uint64_t hash, const void *bytes, size_t size)
{
    uint64_t word = 0;
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash = mix(hash, word);
    }
    if (at < size)
        memcpy(&word, (const char *)bytes + at, size - at);
    return mix(hash, word);
}

static uint64_t mix_tensor(uint64_t hash, const Tensor *tensor, bool in_full)
{
    size_t size = tensor_bytes(tensor);
    hash = mix_bytes(mix(hash, tensor->type.dtype), tensor->type.dims, tensor->type.rank * sizeof(Dim));
    return mix_bytes(hash, tensor->data, in_full || size < SAMPLE_BYTES ? size : SAMPLE_BYTES);
}

static uint64_t hash_attr(const Attr *attr)
{
    uint64_t hash = mix_bytes(attr->kind, attr->name, strlen(attr->name));
    switch (attr->kind) {
    case ATTR_STRING: return mix_bytes(hash, attr->string, strlen(attr->string));
    case ATTR_INTS: return mix_bytes(hash, attr->ints.at, attr->ints.count * sizeof(int64_t));
    case ATTR_TENSOR: return mix_tensor(hash, attr->tensor, true);
    default: return mix(hash, attr->integer); /* or the bits of a float */
    }
}

static uint64_t hash_node(const Node *node, bool in_full)
{
    uint64_t hash = mix_bytes(mix(node->op, node->results.count), node->device, strlen(node->device));
    EACH (attr, node->attrs)
        hash += hash_attr(attr);
    for (int edge = 0; edge < node_edge_count(node); edge++) {
        const Value *value = node_edge(node, edge);
        if (value && value->producer)
            hash = mix(mix(hash, value->producer->id), value->port);
        else if (value)
            hash = mix_tensor(hash, value->fact.constant, in_full);
    }
    return node->op == OP_CONST ? mix_tensor(hash, node_result(node, 0)->fact.constant, in_full) : hash;
}

static bool values_equal(const Value *a, const Value *b)
{
    return a == b ||
           (a && b && !a->producer && !b->producer && tensors_identical(a->fact.constant, b->fact.constant));
}

static bool nodes_equal(const Node *a, const Node *b)
{
    if (a->op != b->op || a->operands.count != b->operands.count || a->controls.count != b->controls.count ||
        a->results.count != b->results.count || a->attrs.count != b->attrs.count ||
        strcmp(a->device, b->device) != 0)
        return false;
    EACH (attr, a->attrs)
        if (!attrs_equal(attr, attr_find(b, attr->name)))
            return false;
    for (int edge = 0; edge < node_edge_count(a); edge++)
        if (!values_equal(node_edge(a, edge), node_edge(b, edge)))
            return false;
    return a->op != OP_CONST ||
           tensors_identical(node_result(a, 0)->fact.constant, node_result(b, 0)->fact.constant);
}

/* The first node with this hash, which may be `node` itself. */
static Node *enter(Seen *seen, Node *node, uint64_t hash)
{
    size_t at = hash % seen->capacity;
    while (seen->slots[at].node && seen->slots[at].hash != hash)
        at = (at + 1) % seen->capacity;
    if (!seen->slots[at].node)
        seen->slots[at] = (Slot){hash, node};
    return seen->slots[at].node;
}

/* Weights are read in full only if their type and their first bytes are those of earlier ones. */
static Node *find_twin(Seen *seen, Node *node)
{
    for (int in_full = 0; in_full < 2; in_full++) {
        Node *first = enter(seen, node, hash_node(node, in_full) + in_full);
        if (first == node)
            return NULL;
        if (nodes_equal(first, node))
            return first;
    }
    return NULL;
}

/* An output needs a node of its own, and none is cheaper than a Const or an Identity. */
static bool may_merge(const Node *node)
{
    if (!node_is_pure(node) || node->pinned || node->results.count == 0)
        return false;
    EACH (use, node->operands)
        if (may_be_reference((*use)->value))
            return false;
    EACH (result, node->results)
        if ((node->op == OP_CONST || node->op == OP_IDENTITY) && is_model_output(*result))
            return false;
    return true;
}

void merge_duplicates(Cleaner *cleaner)
{
    Seen seen = {.capacity = 4 * (size_t)cleaner->graph->node_limit};
    seen.slots = NEW_ARRAY(cleaner->scratch, Slot, seen.capacity);
    EACH_NODE (node, cleaner->graph) {
        Node *twin = may_merge(node) ? find_twin(&seen, node) : NULL;
        if (!twin)
            continue;
        pass_count(cleaner->run, node->op == OP_CONST ? "duplicate constants" : "common subexpressions", 1);
        EACH (result, node->results)
            value_replace(*result, node_result(twin, (*result)->port));
        node_move_waiters(node, twin);
        node_remove(node);
    }
}
