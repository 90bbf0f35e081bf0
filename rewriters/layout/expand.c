#include "graph/census.h"
#include "graph/edit.h"
#include "graph/shape.h"
#include "rewriters/layout/rewrite.h"

#include <string.h>

static DType index_type(const Graph *graph)
{
    return graph->model->format == FORMAT_TENSORFLOW ? DT_I32 : DT_I64;
}

Value *perm_literal(Rewrite *rewrite, Graph *graph, Perm perm)
{
    for (int i = 0; i < COUNT_OF(rewrite->perms); i++) {
        const Value *known = rewrite->perms[i];
        bool same = known && known->uses && known->uses->reader->graph == graph &&
                    known->fact.type.dims[0] == perm.rank;
        for (int axis = 0; same && axis < perm.rank; axis++)
            same = tensor_int(known->fact.constant, axis) == perm.axis[axis];
        if (same)
            return rewrite->perms[i];
    }
    rewrite->perms[1] = rewrite->perms[0];
    return rewrite->perms[0] =
               literal_new(graph, tensor_of_perm(graph->model->arena, index_type(graph), perm));
}

static Value *note_origin(Rewrite *rewrite, Node *node, const AxisPort *port, Perm perm)
{
    int slot = port->is_result ? NO_SLOT : port->node->operands.at[port->index]->file_slot;
    const Node *owner =
        port->node->op == OP_RETURN && port->node->graph->owner ? port->node->graph->owner : port->node;
    PUSH(rewrite->problem->arena, rewrite->origins,
         (Origin){node, owner, slot == NO_SLOT ? port->index : slot, port->is_result, perm});
    return node_result(node, 0);
}

static Value *transposed(Rewrite *rewrite, const AxisPort *port, Value *value, Perm perm)
{
    Node *node = node_new_like(port->node, OP_TRANSPOSE, value, type_permuted(&value->fact.type, perm));
    node_add_operand(node, perm_literal(rewrite, node->graph, perm));
    node_result(node, 0)->example_bytes = value->example_bytes;
    return note_origin(rewrite, node, port, perm);
}

static Value *gathered(Rewrite *rewrite, const AxisPort *port, Value *from, Value *indices, Type type,
                       Perm perm)
{
    Node *node = node_new_like(port->node, OP_GATHER, from, type);
    node_add_operand(node, indices);
    node_add_operand(
        node, literal_new(node->graph, tensor_int_scalar(node_arena(node), index_type(node->graph), 0)));
    return note_origin(rewrite, node, port, perm);
}

/* TensorFlow has ops of its own for following a transpose at run time, at two ranks. */
static Value *data_format_op(Rewrite *rewrite, const AxisPort *port, Op op, Value *value, Perm perm)
{
    DType dtype = value->fact.type.dtype;
    if (rewrite->problem->model->format == FORMAT_ONNX || perm.rank < 4 || perm.rank > 5 ||
        port->blocks > 1 || (dtype != DT_I32 && dtype != DT_I64))
        return NULL;
    Node *node = node_new_like(port->node, op, value, value->fact.type);
    attr_set_ints(node, "perm", perm.rank, tensor_of_perm(rewrite->problem->arena, DT_I64, perm)->data);
    return note_origin(rewrite, node, port, perm);
}

/* Whether the node only permutes all entries of a list, as an earlier change of layout has it do. */
static bool permutes_list(const Node *node, Perm *perm)
{
    if (!node || node->pinned || node->controls.count > 0)
        return false;
    if (node->op == OP_VEC_PERMUTE) {
        Ints axes = attr_ints(node, "perm");
        return perm_from_ints(perm, axes.at, axes.count);
    }
    if (node->op != OP_GATHER || node_operand(node, 1)->producer || node_operand(node, 2)->producer)
        return false;
    const Type *list = &node_operand(node, 0)->fact.type;
    const Fact *picks = &node_operand(node, 1)->fact;
    Entries entries;
    return list->rank == 1 && picks->type.rank == 1 && fact_entries(picks, &entries) &&
           entries.count == list->dims[0] && perm_from_ints(perm, entries.at, entries.count);
}

static Value *permuted_at_run_time(Rewrite *rewrite, const AxisPort *port, Value *list, Perm perm)
{
    Perm earlier;
    if (port->blocks == 1 && permutes_list(list->producer, &earlier) && earlier.rank == perm.rank) {
        list = node_operand(list->producer, 0);
        perm = perm_then(earlier, perm);
    }
    if (perm_is_identity(perm))
        return list;
    Value *permuted = data_format_op(rewrite, port, OP_VEC_PERMUTE, list, perm);
    if (permuted)
        return permuted;
    Graph *graph = port->node->graph;
    Tensor *indices = tensor_new(graph->model->arena, TYPE_OF(index_type(graph), port->blocks * perm.rank));
    for (int i = 0; i < port->blocks * perm.rank; i++)
        tensor_set_int(indices, i, i - i % perm.rank + perm.axis[i % perm.rank]);
    return gathered(rewrite, port, list, literal_new(graph, indices), list->fact.type, perm);
}

/* A value's elements, if all are known, whether it is a constant or computed from shapes. */
static const Tensor *known_tensor(const Value *value, Arena *arena)
{
    const Fact *fact = &value->fact;
    if (fact->constant || !fact->content)
        return fact->constant;
    for (int64_t i = 0; i < type_count(&fact->type); i++)
        if (!dim_is_number(fact->content[i]))
            return NULL;
    return tensor_of_ints(arena, fact->type, fact->content);
}

static void set_constant(Rewrite *rewrite, const AxisPort *port, const Tensor *tensor)
{
    Node *reader = port->node;
    if (!rewrite->like_grappler || reader->operands.at[port->index]->file_slot == NO_SLOT ||
        reader->graph->branches) {
        node_set_constant(reader, port->index, tensor);
        return;
    }
    Node *constant = node_new_const(reader->graph, "", tensor);
    constant->device = reader->device;
    inherit_controls(constant, port_value(port));
    node_set_operand(reader, port->index, note_origin(rewrite, constant, port, (Perm){0}));
}

static void remap_named(Rewrite *rewrite, const AxisPort *port, Perm perm)
{
    Arena *arena = node_arena(port->node);
    Value *axes = port_value(port);
    const Tensor *known = known_tensor(axes, arena);
    Perm places = perm_inverse(perm);
    if (known) {
        Tensor *remapped = tensor_new(arena, known->type);
        for (int64_t i = 0; i < tensor_count(known); i++) {
            int64_t axis = tensor_int(known, i); /* one that is out of range stays so */
            tensor_set_int(
                remapped, i,
                axis < -perm.rank || axis >= perm.rank ? axis : places.axis[(axis + perm.rank) % perm.rank]);
        }
        set_constant(rewrite, port, remapped);
        return;
    }
    Value *mapped = data_format_op(rewrite, port, OP_DIM_MAP, axes, perm);
    if (!mapped) {
        Value *table = literal_new(port->node->graph, tensor_of_perm(arena, axes->fact.type.dtype, places));
        mapped = gathered(rewrite, port, table, axes, axes->fact.type, perm);
    }
    node_set_operand(port->node, port->index, mapped);
}

static void remap_listed(Rewrite *rewrite, const AxisPort *port, Perm perm)
{
    Arena *arena = node_arena(port->node);
    const Tensor *known = known_tensor(port_value(port), arena);
    int64_t entries = (int64_t)port->blocks * perm.rank;
    if (!known || tensor_count(known) == 0 || tensor_count(known) % entries) {
        node_set_operand(port->node, port->index,
                         permuted_at_run_time(rewrite, port, port_value(port), perm));
        return;
    }
    Tensor *remapped = tensor_new(arena, known->type);
    size_t size = tensor_bytes(known) / entries;
    for (int i = 0; i < entries; i++)
        memcpy((char *)remapped->data + i * size,
               (const char *)known->data + (i - i % perm.rank + perm.axis[i % perm.rank]) * size, size);
    set_constant(rewrite, port, remapped);
}

Node *try_reshape(const Node *like, Value *operand, Type type)
{
    int64_t sizes[MAX_RANK];
    int unknown = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        sizes[axis] = dim_is_number(type.dims[axis]) ? type.dims[axis] : -1;
        unknown += sizes[axis] < 0;
        if (unknown > 1 || sizes[axis] == 0 || sizes[axis] > INT32_MAX)
            return NULL;
    }
    Node *node = node_new_like(like, OP_RESHAPE, operand, type);
    node_add_operand(
        node, literal_new(like->graph,
                          tensor_int_vector(node_arena(node), index_type(like->graph), type.rank, sizes)));
    node_result(node, 0)->example_bytes = operand->example_bytes;
    return node;
}

static Type with_unit_axis(Type type, int at)
{
    for (int axis = type.rank++; axis > at; axis--)
        type.dims[axis] = type.dims[axis - 1];
    type.dims[at] = 1;
    return type;
}

/* An operand of lower rank needs an axis of size 1 for each letter that it lacks and that now comes after its
 * first. */
static void line_up(Rewrite *rewrite, const AxisPort *port, Perm order)
{
    Value *value = port_value(port);
    Type type = value->fact.type;
    int added[MAX_RANK], count = 0;
    for (int place = 0, axis = 0; place < order.rank; place++) {
        bool is_own = order.axis[place] >= order.rank - port->rank;
        if (!is_own && axis > 0)
            type = with_unit_axis(type, added[count++] = axis);
        axis += is_own || axis > 0;
    }
    if (count == 0)
        return;

    Node *node = try_reshape(port->node, value, type);
    for (int i = 0; !node && i < count; i++) {
        Node *step =
            node_new_like(port->node, OP_UNSQUEEZE, value, with_unit_axis(value->fact.type, added[i]));
        node_add_operand(step, literal_ints(step->graph, 1, &(int64_t){added[i]}));
        value = note_origin(rewrite, step, port, order);
    }
    node_set_operand(port->node, port->index, node ? note_origin(rewrite, node, port, order) : value);
}

static bool only_transposes(const Node *node, Perm perm)
{
    Perm own;
    return node && is_plain_transpose(node, &own) && perms_equal(own, perm) && !transpose_is_gated(node);
}

/* The value in that order, if it is next door. collapse() would find it too, but most transposes that are
 * made only to be cancelled are quicker not made. */
static Value *transposed_already(const Rewrite *rewrite, const Value *value, Perm perm)
{
    if (only_transposes(value->producer, perm_inverse(perm)) &&
        node_operand(value->producer, 0)->fact.type.rank == perm.rank) /* remapping relies on the rank */
        return node_operand(value->producer, 0);
    const Node *latest = value->uses ? value->uses->reader : NULL;
    bool is_new = latest && latest->id >= rewrite->problem->scopes[latest->graph->id].limit;
    return is_new && value->uses->slot == 0 && only_transposes(latest, perm) ? node_result(latest, 0) : NULL;
}

static void wrap_operand(Rewrite *rewrite, const AxisPort *port, Perm perm)
{
    Value *value = port_value(port);
    if (value_is_reference(value)) { /* it is still read only once the node could run */
        Node *snapshot = node_new_like(port->node, OP_IDENTITY, value, value->fact.type);
        node_copy_controls(snapshot, port->node);
        value = note_origin(rewrite, snapshot, port, perm);
    }
    Value *found = transposed_already(rewrite, value, perm);
    node_set_operand(port->node, port->index, found ? found : transposed(rewrite, port, value, perm));
}

/* Its readers get it back as it was. */
static void wrap_result(Rewrite *rewrite, const AxisPort *port, Perm perm)
{
    Value *result = port_value(port);
    Fact fact = result->fact;
    Type type = fact.type;
    if (port->role == AXES_DATA) {
        result->fact = (Fact){type_permuted(&type, perm)};
        /* A rank that the file will not state must not be learnt, or a run on the file would choose
         * otherwise. */
        if (result->declared && result->declared->rank != RANK_UNKNOWN) {
            Type declared = type_permuted(result->declared, perm);
            result->declared = arena_copy(node_arena(port->node), &declared, sizeof declared);
        }
    } else {
        result->fact = (Fact){type};
    }
    Use *readers = result->uses;
    if (!readers)
        return;
    Value *restored = (port->role == AXES_DATA ? transposed : permuted_at_run_time)(rewrite, port, result,
                                                                                    perm_inverse(perm));
    restored->fact.content = fact.content;
    for (Use *use = readers, *next; use; use = next) {
        next = use->next;
        use_set(use, restored);
    }
}

/* Something outside knows the node by name, so an Identity of that name gives its results as they were. */
static void leave_stand_in(Rewrite *rewrite, Node *node)
{
    Node *stand_in = node_new(node->graph, OP_IDENTITY, node->name, node->results.count);
    stand_in->device = node->device;
    stand_in->pinned = true;
    EACH (result, node->results) {
        Value *copy = node_result(stand_in, (*result)->port);
        copy->fact = (*result)->fact;
        copy->name = (*result)->name;
        EACH_USE (use, *result)
            if (use->reader->op == OP_RETURN)
                use_set(use, copy);
        node_add_operand(stand_in, *result);
    }
    node->pinned = false;
    node->name = "";
    PUSH(rewrite->problem->arena, rewrite->origins, (Origin){node, stand_in});
}

static void expand_port(Rewrite *rewrite, const AxisPort *port, Perm order)
{
    Perm perm = port_perm(port, order);
    if (!perm_is_identity(perm)) {
        if (port->node->op == OP_INPUT || port->node->op == OP_RETURN)
            node_mark_edited(port->node);
        if (port->is_result)
            wrap_result(rewrite, port, perm);
        else
            (port_holds_data(port)      ? wrap_operand
             : port->role == AXES_NAMED ? remap_named
                                        : remap_listed)(rewrite, port, perm);
    }
    if (port->role == AXES_BROADCAST)
        line_up(rewrite, port, order);
}

static void expand_site(Rewrite *rewrite, const Site *site)
{
    const AxisMap *map = &site->map;
    map->node->reordered = true;
    if (map->node->pinned)
        leave_stand_in(rewrite, map->node);
    if (map->remap && !map->remap_comes_last && !map->edits_neighbours)
        map->remap(map, site->order);
    EACH (port, map->ports)
        expand_port(rewrite, port, site->order);
    if (map->remap && map->remap_comes_last)
        map->remap(map, site->order);
}

bool expand(Rewrite *rewrite)
{
    bool changed = false;
    EACH (site, rewrite->problem->sites)
        if ((*site)->map.edits_neighbours && !perm_is_identity((*site)->order))
            (*site)->map.remap(&(*site)->map, (*site)->order);
    EACH (site, rewrite->problem->sites) {
        if (!perm_is_identity((*site)->order)) {
            expand_site(rewrite, *site);
            changed = true;
        }
    }
    return changed;
}
