#include "rewriters/layout/requests.h"

#include "graph/axes/rules.h"
#include "rewriters/layout/flood.h"

typedef struct {
    Requests *requests;
    Problem *problem;
    Error *err;
} Granter;

static Status find_tensor(Value **value, const Model *model, const char *name, Error *err)
{
    *value = name ? model_find(model, name) : NULL;
    return *value ? GOPT_OK
                  : FAIL(err, GOPT_USAGE, "%s: there is no tensor '%s'", model->path, name ? name : "");
}

static Status release_pins(const PassRun *run)
{
    for (size_t i = 0; i < run->options->request_count && !run->findings->pins_granted; i++) {
        const gopt_layout_request *request = &run->options->requests[i];
        Value *value;
        if (request->role != GOPT_ROLE_PIN || request->layout == GOPT_LAYOUT_KEEP)
            continue;
        TRY(find_tensor(&value, run->model, request->name, run->err));
        value->producer->pinned = false;
    }
    return GOPT_OK;
}

/* Each tensor has its channels where the nearest layout-sensitive node says. */
static const Perm *find_channels(const Problem *problem)
{
    Flooder *flooder = flooder_new(problem, FLOOD_ANYWHERE, problem->arena);
    flood_start(flooder);
    EACH (site, problem->sites) {
        const Node *node = (*site)->map.node;
        if (!op_is(node->op, BY_LAYOUT))
            continue;
        int rank = (*site)->map.letters;
        Perm order = node_is_channels_last(node) ? perm_to_channels_first(rank) : perm_identity(rank);
        EACH (end, (*site)->ends)
            flood_from(flooder, (*end)->net, layout_in_order(*end, order));
    }
    flood_spread(flooder);
    const struct Scope *scope = &problem->scopes[0];
    Perm *channels_first = NEW_ARRAY(problem->arena, Perm, scope->graph->value_limit), layout;
    for (int id = 0; id < scope->graph->value_limit; id++)
        if (scope->nets[id] && scope->nets[id]->rank >= 3 && flood_reached(flooder, scope->nets[id], &layout))
            channels_first[id] = perm_then(perm_inverse(scope->views[id]), layout);
    return channels_first;
}

/* A flood would stop at pinned nodes, so the pins are lifted meanwhile. */
Status prepare_requests(Requests *requests, const Constraints *constraints, const PassRun *run)
{
    *requests = (Requests){0};
    if (run->options->request_count == 0)
        return GOPT_OK;
    LIST(Node *) pinned = {0};
    EACH_NODE (node, run->model->main) {
        if (node->pinned)
            PUSH(run->scratch, pinned, node);
        node->pinned = false;
    }
    requests->channels_first = find_channels(problem_build(run->model, constraints, run->scratch));
    EACH (node, pinned)
        (*node)->pinned = true;
    return release_pins(run);
}

/* The layout of the net's root that `layout` means. False if the net is no image. */
static bool root_layout(const Granter *granter, const Net *net, gopt_layout layout, Perm *perm)
{
    if (!net || granter->requests->channels_first[net->root->id].rank != net->rank)
        return false;
    *perm = granter->requests->channels_first[net->root->id];
    if (layout == GOPT_LAYOUT_NHWC)
        *perm = perm_then(*perm, perm_to_channels_last(net->rank));
    return true;
}

static Status no_image(const Granter *granter, const char *name)
{
    return FAIL(granter->err, GOPT_USAGE,
                "%s: '%s' has no layout: no convolution or pool shows where its channels are",
                granter->problem->model->path, name);
}

/* Its one name cannot stand for two layouts. */
static bool is_passed_through(const Value *value)
{
    EACH_USE (use, value)
        if (use->reader->op == OP_RETURN && value_is(value, OP_INPUT))
            return true;
    return false;
}

static Status grant_interface(Granter *granter, const gopt_layout_request *request, int index)
{
    Problem *problem = granter->problem;
    bool is_input = request->role == GOPT_ROLE_INPUT;
    Node *node = is_input ? problem->model->main->inputs.at[index] : problem->model->main->sink;
    End *end = problem_end(problem, node, is_input, is_input ? 0 : index);
    Perm first, last;
    if (!root_layout(granter, end->net, GOPT_LAYOUT_NCHW, &first) ||
        !root_layout(granter, end->net, GOPT_LAYOUT_NHWC, &last))
        return request->name ? no_image(granter, request->name) : GOPT_OK;
    if (problem->model->aliases.count > 0 && !problem->model->converted)
        return FAIL(granter->err, GOPT_UNSUPPORTED,
                    "%s: the layout of a signature's tensors cannot be changed", problem->model->path);
    if (is_input && (node_operand(node, 0) || node->pinned))
        return request->name ? FAIL(granter->err, GOPT_UNSUPPORTED, "input '%s' %s, and keeps its layout",
                                    request->name, node->pinned ? "is pinned" : "has a default")
                             : GOPT_OK;

    if (is_passed_through(is_input ? node_result(node, 0) : node_operand(node, index)))
        return request->name
                   ? FAIL(granter->err, GOPT_UNSUPPORTED,
                          "'%s' is both an input and an output, and keeps its layout", request->name)
                   : GOPT_OK;

    Site *site = end->site;
    if (!site) {
        AxisMap map = {.node = node, .arena = problem->arena};
        map_port(&map, node, is_input, end->index, AXES_DATA, map_start(&map, end->net->rank));
        site = problem_add_site(problem, &map);
        PUSH(problem->arena, granter->requests->grants, (Grant){site, request->role, index});
    }
    AxisMap *map = &site->map;
    map->option_count = 3;
    map->options[0] = perm_identity(map->letters);
    map->options[GOPT_LAYOUT_NCHW] = perm_then(perm_inverse(end->view), first);
    map->options[GOPT_LAYOUT_NHWC] = perm_then(perm_inverse(end->view), last);
    if (request->layout == GOPT_LAYOUT_BEST)
        site_set_order(site, map->options[0]);
    else
        site_force(site, map->options[request->layout]);
    return GOPT_OK;
}

static Status grant_interfaces(Granter *granter, const gopt_layout_request *request)
{
    const Model *model = granter->problem->model;
    const Graph *graph = model->main;
    bool is_input = request->role == GOPT_ROLE_INPUT, found = false;
    const Value *named = request->name ? model_find(model, request->name) : NULL;
    for (int i = 0; i < (is_input ? graph->inputs.count : graph->sink->operands.count); i++) {
        if (request->name &&
            named != (is_input ? node_result(graph->inputs.at[i], 0) : node_operand(graph->sink, i)))
            continue;
        TRY(grant_interface(granter, request, i));
        found = true;
    }
    if (request->name && !found)
        return FAIL(granter->err, GOPT_USAGE, "%s: there is no %s '%s'", model->path,
                    is_input ? "input" : "output", request->name);
    return GOPT_OK;
}

static Status grant_pin(Granter *granter, const gopt_layout_request *request)
{
    Problem *problem = granter->problem;
    Value *value;
    TRY(find_tensor(&value, problem->model, request->name, granter->err));
    const Net *net = problem->scopes[0].nets[value->id];
    Perm layout, order;
    if (!root_layout(granter, net, request->layout, &layout))
        return no_image(granter, request->name);
    const End *producer = net->ends;
    if (site_can_move(producer->site) && order_for_layout(producer, layout, &order))
        site_force(producer->site, order);
    if (layout_key(producer->layout, net->unit_axes) != layout_key(layout, net->unit_axes))
        return FAIL(granter->err, GOPT_UNSUPPORTED,
                    "%s: cannot pin '%s': %s cannot compute it in that layout", problem->model->path,
                    request->name, node_text(producer->node).chars);
    if (producer->site)
        PUSH(problem->arena, granter->requests->grants, (Grant){producer->site, GOPT_ROLE_PIN});
    return GOPT_OK;
}

Status grant_requests(Requests *requests, Problem *problem, const PassRun *run)
{
    const gopt_optimize_options *options = run->options;
    if (options->request_count == 0)
        return GOPT_OK;
    Granter granter = {requests, problem, run->err};
    for (int named = 0; named < 2; named++) { /* those by name have the last word */
        for (const gopt_layout_request *request = options->requests;
             request < options->requests + options->request_count; request++) {
            if ((unsigned)request->role > GOPT_ROLE_PIN || (unsigned)request->layout > GOPT_LAYOUT_BEST)
                return FAIL(run->err, GOPT_USAGE, "a layout request has no such role or layout");
            bool is_done = request->role == GOPT_ROLE_PIN && run->findings->pins_granted;
            if ((request->name != NULL) == named && request->layout != GOPT_LAYOUT_KEEP && !is_done)
                TRY(request->role == GOPT_ROLE_PIN ? grant_pin(&granter, request)
                                                   : grant_interfaces(&granter, request));
        }
    }
    return GOPT_OK;
}

void finish_requests(const Requests *requests, Model *model)
{
    EACH (granted, requests->grants) {
        const Site *site = granted->site;
        if (granted->role == GOPT_ROLE_PIN) {
            site->map.node->pinned = true;
            continue;
        }
        bool is_input = granted->role == GOPT_ROLE_INPUT;
        Perm *earlier = (Perm *)model_change(model, is_input, granted->index);
        if (earlier)
            *earlier = perm_then(*earlier, site->order);
        else if (!perm_is_identity(site->order))
            PUSH(model->arena, model->changes, (InterfaceChange){is_input, granted->index, site->order});
    }
}
