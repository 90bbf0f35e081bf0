/* The optimal strategy against a search through every order that the axis rules allow. */
#include "support/layouts.h"
#include "support/random_graphs.h"

#include <string.h>

enum { GRAPHS = 2600, STEPS = 5, MOST_SITES = 14, MOST_LETTERS = 6, MOST_WORK = 2000, MOST_LAYOUTS = 64 };

/* The layouts that a net's ends have been given so far. */
typedef struct {
    int first_site; /* the first that has an end here, or the number of sites */
    int count;
    uint64_t keys[MOST_LAYOUTS];
} Seen;

/* A site, and for each of its distinct choices the layout at each end. */
typedef struct {
    const Site *site;
    LIST(uint64_t *) choices;
} Free;

typedef struct {
    LIST(Free) sites;
    Seen *nets;
    int from;                      /* the nets of earlier sites do not count */
    int64_t least[MOST_SITES + 1]; /* that the nets cost whose first site is this or a later one */
    int64_t best, work;
} Search;

static uint64_t key_in_memory(const Net *net, Perm layout)
{
    uint64_t key = 0;
    for (int i = 0; i < layout.rank; i++)
        if (net->root->fact.type.rank != layout.rank || net->root->fact.type.dims[layout.axis[i]] != 1)
            key = key * 16 + layout.axis[i] + 1;
    return net->weight > 0 ? key : 0;
}

static void add_choice(Free *free, Perm order, Arena *arena)
{
    const Site *site = free->site;
    uint64_t *keys = NEW_ARRAY(arena, uint64_t, site->ends.count);
    for (int i = 0; i < site->ends.count; i++)
        keys[i] = key_in_memory(site->ends.at[i]->net, layout_in_order(site->ends.at[i], order));
    EACH (known, free->choices)
        if (memcmp(*known, keys, site->ends.count * sizeof *keys) == 0)
            return;
    PUSH(arena, free->choices, keys);
}

static void list_choices(Free *free, Perm order, unsigned used, Arena *arena)
{
    const AxisMap *map = &free->site->map;
    if (order.rank == map->letters && order_fits(map, order))
        add_choice(free, order, arena);
    for (int letter = 0; letter < map->letters; letter++) {
        Perm longer = order;
        longer.axis[longer.rank++] = letter;
        if (!(used >> letter & 1))
            list_choices(free, longer, used | 1U << letter, arena);
    }
}

/* What it adds to the net's cost. */
static int64_t see(Seen *seen, const Net *net, uint64_t key)
{
    assert_in_range(seen->count, 0, MOST_LAYOUTS - 1);
    int at = 0;
    for (seen->keys[seen->count++] = key; seen->keys[at] != key;)
        at++;
    return at > 0 && at == seen->count - 1 ? net->weight : 0;
}

static void descend(Search *search, int depth, int64_t cost)
{
    if (depth == search->sites.count) {
        search->best = cost;
        return;
    }
    const Free *free = &search->sites.at[depth];
    EACH (keys, free->choices) {
        int64_t added = 0;
        for (int i = 0; i < free->site->ends.count; i++) {
            const Net *net = free->site->ends.at[i]->net;
            int64_t price = see(&search->nets[net->id], net, (*keys)[i]);
            added += search->nets[net->id].first_site >= search->from ? price : 0;
        }
        if (cost + added + search->least[depth + 1] < search->best && search->work++ < MOST_WORK)
            descend(search, depth + 1, cost + added);
        EACH (end, free->site->ends)
            search->nets[(*end)->net->id].count--;
        if (search->work >= MOST_WORK)
            return;
    }
}

static bool list_sites(Search *search, const Problem *problem)
{
    EACH (site, problem->sites) {
        if ((*site)->map.letters > MOST_LETTERS)
            return false;
        Free free = {*site};
        list_choices(&free, (Perm){0}, 0, problem->arena);
        if (free.choices.count > 1)
            PUSH(problem->arena, search->sites, free);
    }
    return search->sites.count <= MOST_SITES;
}

static int place_of(const Search *search, const Site *site)
{
    int place = 0;
    while (place < search->sites.count && search->sites.at[place].site != site)
        place++;
    return place;
}

/* Branch and bound, for ever longer tails of the sites: each tail's optimum bounds the next. -1 if it is too
 * large. */
static int64_t least_cost(const Problem *problem)
{
    Search search = {.nets = NEW_ARRAY(problem->arena, Seen, problem->nets.count)};
    if (!list_sites(&search, problem))
        return -1;
    int64_t unavoidable = 0;
    EACH (net, problem->nets) {
        Seen *seen = &search.nets[(*net)->id];
        seen->first_site = search.sites.count;
        for (const End *end = (*net)->ends; end; end = end->next) {
            int place = place_of(&search, end->site);
            seen->first_site = place < seen->first_site ? place : seen->first_site;
            unavoidable +=
                place == search.sites.count ? see(seen, *net, key_in_memory(*net, end->layout)) : 0;
        }
    }
    for (search.from = search.sites.count - 1; search.from >= 0 && search.work < MOST_WORK; search.from--) {
        search.best = problem_cost(problem) - unavoidable + 1;
        descend(&search, search.from, 0);
        search.least[search.from] = search.best;
    }
    return search.work < MOST_WORK ? unavoidable + search.least[0] : -1;
}

static int64_t least_cost_of(const char *text)
{
    return least_cost(layout_problem(parse_model(text), GOPT_LAYOUT_KEEP, test_arena()));
}

TEST(the_search_finds_known_optima)
{
    assert_int_equal(least_cost_of("x = Input : f32[2,3]; t = Transpose(x); r = Relu(t); y = Transpose(r)"),
                     0);
    assert_int_equal(least_cost_of("x = Input : f32[2,3,4]; t = Transpose(x); y = ReduceSum(t, [1])"),
                     TRANSPOSE_OVERHEAD + 2 * 4 * 4);
}

typedef struct {
    int searched, claimed, above;
    double excess, worst; /* as a share of the cost found */
} Score;

static void score_graph(Score *score, int seed, Arena *arena)
{
    Format format = seed % 3;
    gopt_layout layout = format == FORMAT_ONNX ? GOPT_LAYOUT_KEEP : seed / 3 % 3;
    RandomGraph graph = random_graph(seed, format, STEPS, arena);
    gopt_optimization *result;
    assert_ok(run_layout(&result, graph.model, (gopt_optimize_options){.layout = layout}, arena, &err));
    const Problem *after = layout_problem(result->model, layout, arena);
    int64_t least = least_cost(layout_problem(graph.model, layout, arena)), cost = problem_cost(after);
    int64_t still = least < 0 ? -1 : cost == 0 ? 0 : least_cost(after);
    if (still < 0)
        return;
    /* The model as it came is the measure too, unless other things are guessed of its sizes. */
    least = still < least || cost_is_a_guess(after) ? still : least;
    if (result->optimal && cost != least)
        fail_msg("seed %d: %lld is called optimal, but %lld will do", seed, (long long)cost,
                 (long long)least);
    double excess = cost > least ? (double)(cost - least) / (double)cost : 0;
    score->searched++;
    score->claimed += result->optimal;
    score->above += cost > least;
    score->excess += excess;
    score->worst = excess > score->worst ? excess : score->worst;
}

TEST(what_is_called_optimal_is_so)
{
    Score score = {0};
    for (int seed = 0; seed < random_graph_count(GRAPHS); seed++) {
        Arena *arena = arena_child(test_arena());
        score_graph(&score, seed, arena);
        arena_free(arena);
    }
    print_message("%d graphs searched, %d called optimal, %d above the optimum: by %.0f%% on average, %.0f%% "
                  "at worst\n",
                  score.searched, score.claimed, score.above,
                  score.above ? 100 * score.excess / score.above : 0, 100 * score.worst);
    assert_true(score.searched >= random_graph_count(GRAPHS) * 2 / 3);
    assert_true(score.claimed >= score.searched * 0.8);
    assert_true(score.above <= score.searched * 0.01);
}

RUN_TESTS(cmocka_unit_test(the_search_finds_known_optima), cmocka_unit_test(what_is_called_optimal_is_so))
