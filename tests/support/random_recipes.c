/* Steps of random graphs that are written as recipes: a few lines of the text form, with choices and blanks.
 *
 *   x         the tensor that the step starts from; a recipe ends by setting it. Other lone letters are its
 * own. <a|b|>    one of these
 *   #[2,3]    weights of that shape, or now and then another tensor
 *   $0 .. $4  the sizes of x; $s all of them, $m and $l the last two. As in $1*2, one operation may follow.
 *   $a        an axis of x; $n the same from either end, $A its size, $o the shape of a vector along it,
 *             $T the axes from there on, and $t their sizes
 *   $k, $j    1, 2 or 3; $e 0 or 1. Each stays the same within a recipe. $u is new each time.
 *
 * A recipe is tried on the reference kernels. That gives the sizes, and where it does not fit it is taken
 * back.
 */
#include "support/random_builder.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ATTEMPTS = 4, MOST_ELEMENTS = 1500 };

static const struct Recipe {
    int weight, lowest_rank, highest_rank;
    unsigned flags;
    int first_opset;
    const char *text;
} recipes[] = {
#include "support/recipes/idioms.def"
#include "support/recipes/ops.def"
};

typedef struct {
    Builder *b;
    Item x;
    Type start;
    int axis, k, j, e;
    const char *names['z' - 'a' + 1];
    const char *effect;
    Text trial; /* the same lines, as a graph of their own */
    const Model *tried;
} Kitchen;

/* The end of the alternative that starts here. Quotes hide what is between them. */
static const char *end_of_alternative(const char *text)
{
    for (int depth = 0; *text && (depth > 0 || !strchr("|>", *text)); text++) {
        depth += (*text == '<') - (*text == '>');
        text = *text == '"' ? strchr(text + 1, '"') : text;
    }
    return text;
}

static void make_choices(Builder *b, Text *out, const char *text)
{
    for (const char *end = end_of_alternative(text); text < end; text++) {
        if (*text != '<') {
            const char *last = *text == '"' ? strchr(text + 1, '"') : text;
            text_append(out, text, last - text + 1);
            text = last;
            continue;
        }
        const char *chosen = text + 1;
        for (int seen = 1; *text != '>'; text = end_of_alternative(text + 1))
            chosen = one_in(b, seen++) ? text + 1 : chosen;
        make_choices(b, out, chosen);
    }
}

static int64_t number_for(Kitchen *k, char blank)
{
    const Type *type = &k->x.type;
    int axis = type->rank ? k->axis % type->rank : 0;
    switch (blank) {
    case 'a': return axis;
    case 'n': return some_axis(k->b, axis, type->rank);
    case 'A': return type->dims[axis];
    case 'm': return type->dims[type->rank - 2];
    case 'l': return type->dims[type->rank - 1];
    case 'k': return k->k;
    case 'j': return k->j;
    case 'e': return k->e;
    case 'u': return ++k->b->names;
    default: return type->dims[blank - '0'];
    }
}

/* Gives what follows the blank. */
static const char *fill_blank(Kitchen *k, Text *out, const char *blank)
{
    if (strchr("sotT", *blank)) {
        int axis = (int)number_for(k, 'a'), first = strchr("tT", *blank) ? axis : 0;
        for (int i = first; i < k->x.type.rank; i++) {
            Dim entry = *blank == 'T' ? i : *blank == 'o' && i != axis ? 1 : k->x.type.dims[i];
            text_printf(out, "%s%d", i > first ? "," : "", (int)entry);
        }
        return blank + 1;
    }
    int64_t number = number_for(k, *blank++);
    if (*blank && strchr("*/+-", *blank)) {
        int64_t other = blank[1] == '$' ? number_for(k, blank[2]) : blank[1] - '0';
        number = *blank == '*'   ? number * other
                 : *blank == '/' ? number / other
                                 : number + (*blank == '+' ? other : -other);
        blank += blank[1] == '$' ? 3 : 2;
    }
    text_printf(out, "%d", (int)number);
    return blank;
}

static const char *with_blanks_filled(Kitchen *k, const char *text)
{
    Text out = {.arena = k->trial.arena};
    for (const char *blank; (blank = strchr(text, '$')); text = fill_blank(k, &out, blank + 1))
        text_append(&out, text, blank - text);
    text_printf(&out, "%s", text);
    return out.chars;
}

static bool is_lone_letter(const char *at)
{
    return islower(at[0]) && strchr("( ", at[-1]) && strchr(",)", at[1]);
}

/* Writes the tensor for a `#`, and gives the closing bracket. */
static const char *put_weights(Kitchen *k, Text *real, Text *trial, const char *text)
{
    Type type = TYPE_SCALAR(DT_F32);
    for (char *next = (char *)text + 1; !strchr("]", *next) && next[1] != ']'; text = next)
        type = with_axis(type, type.rank, labs(strtol(next + 1, &next, 10)));
    bool any = type.rank <= HIGHEST_RANK && one_in(k->b, 8);
    text_printf(real, "%s", any ? shaped(k->b, type).name : weights(k->b, type));
    text_printf(trial, "%s{%s}", type_text(&type).chars, type_count(&type) ? "random 1" : "");
    return strchr(text, ']');
}

/* `statement` is "a, b = Op(...) ...". Gives whether it sets x. */
static bool write_statement(Kitchen *k, const char *statement)
{
    Builder *b = k->b;
    const char *equals = strchr(statement, '=');
    Text real = {.arena = k->trial.arena}, trial = real;
    bool anchored = !b->region.anchor, quoted = false;
    for (const char *at = equals + 2; *at; at++) {
        quoted ^= *at == '"';
        bool named = !quoted && is_lone_letter(at);
        const char *piece = named ? k->names[*at - 'a'] : at;
        anchored |= named;
        if (*at == '#') {
            at = put_weights(k, &real, &trial, at);
            continue;
        }
        text_append(&real, piece, named ? strlen(piece) : 1);
        text_append(&trial, piece, named ? strlen(piece) : 1);
    }
    int count = (int)(equals - statement + 1) / 3;
    const char *waited = k->effect ? k->effect : anchored ? NULL : b->region.anchor;
    if (count == 0) {
        /* What follows waits for a node without results. */
        k->effect = SAY(b, "t%d", b->names++);
        text_printf(&b->text, "%s @%s after [%s]\n", real.chars, k->effect, waited ? waited : k->x.name);
        return false;
    }
    const char *node = waited ? line(b, count, SAY(b, "%s after [%s]", real.chars, waited))
                              : node_with(b, count, real.chars);
    k->effect = NULL;
    bool sets_x = false;
    for (int port = 0; port < count; port++) {
        char letter = statement[(ptrdiff_t)3 * port];
        k->names[letter - 'a'] = result_of(b, node, port);
        text_printf(&k->trial, "%s%s", port ? ", " : "", k->names[letter - 'a']);
        sets_x |= letter == 'x';
    }
    text_printf(&k->trial, " = %s\n", trial.chars);
    return sets_x;
}

/* The runtimes refuse a window that is longer than its image, and disagree on a computed 0 beside a -1. */
static bool is_degenerate(const Node *node)
{
    bool computes_shape = node->op == OP_RESHAPE && value_is(node_operand(node, 1), OP_CONCAT);
    return (op_has_attribute(node->op, "dilations") && type_count(&node_result(node, 0)->fact.type) <= 0) ||
           (computes_shape && type_count(&node_operand(node, 0)->fact.type) == 0);
}

/* Runs the lines so far, to learn what x has become. */
static bool taste(Kitchen *k)
{
    Arena *arena = k->trial.arena;
    const char *name = k->names['x' - 'a'], *text = arena_printf(arena, "%sreturn %s", k->trial.chars, name);
    Model *model;
    Session *session;
    Error err;
    if (model_of_text(&model, text, arena, &err) != GOPT_OK ||
        session_open_in(&session, arena, model, &plain_session, &err) != GOPT_OK ||
        session_run(session, &(Feed){model->main->inputs.at[0], floats(k->b, k->start)}, 1, NULL, &err) !=
            GOPT_OK)
        return false;
    EACH_NODE (node, model->main)
        if (is_degenerate(node))
            return false;
    k->tried = model;
    k->x = (Item){name, session_output(session, 0)->type};
    return type_count(&k->x.type) <= MOST_ELEMENTS;
}

static bool can_be_item(const Type *type)
{
    return type->dtype == DT_F32 && type->rank <= HIGHEST_RANK && type_count(type) >= 0;
}

/* A rewrite must notice when something else reads a value from the middle of its pattern. */
static void share_some_values(Kitchen *k)
{
    EACH_NODE (node, k->tried->main)
        if (node->results.count && can_be_item(&node_result(node, 0)->fact.type) && one_in(k->b, 6) &&
            node->op != OP_INPUT && !op_is(node->op, STATEFUL))
            item(k->b, SAY(k->b, "%s", node->name), node_result(node, 0)->fact.type);
}

static bool follow(Kitchen *k, const char *recipe, unsigned flags)
{
    Text chosen = {.arena = k->trial.arena};
    make_choices(k->b, &chosen, recipe);
    text_printf(&k->trial, "%s = Input : %s\n", k->x.name, type_text(&k->x.type).chars);
    k->names['x' - 'a'] = k->x.name;
    bool stale = false;
    for (char *rest = chosen.chars, *statement; (statement = strsep(&rest, ";"));) {
        statement += strspn(statement, " ");
        if (stale && strchr(statement, '$') && (stale = false, !taste(k)))
            return false;
        if (*statement)
            stale |= write_statement(k, with_blanks_filled(k, statement));
    }
    if (!taste(k) || !can_be_item(&k->x.type) ||
        (flags & KEEPS_SIZES && !types_identical(&k->x.type, &k->start)))
        return false;
    share_some_values(k);
    return true;
}

static const char *some_recipe(Builder *b, int rank)
{
    const char *chosen = NULL;
    for (int i = 0, total = 0; i < COUNT_OF(recipes); i++) {
        const struct Recipe *recipe = &recipes[i];
        if (rank >= recipe->lowest_rank && rank <= recipe->highest_rank &&
            spells(b, recipe->flags, recipe->first_opset) &&
            !(recipe->flags & OUTERMOST && b->region.depth) &&
            below(b, total += recipe->weight) < recipe->weight)
            chosen = recipe->text;
    }
    return chosen;
}

Item by_recipe(Builder *b, Item x, unsigned flags)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        size_t length = b->text.length;
        int items = b->region.items.count, feeds = b->graph->feeds.count;
        Kitchen k = {b, x, x.type, .axis = below(b, 60), .trial.arena = arena_child(b->graph->arena)};
        k.k = 1 + below(b, 3);
        k.j = 1 + below(b, 3);
        k.e = below(b, 2);
        bool fits = follow(&k, some_recipe(b, x.type.rank), flags);
        arena_free(k.trial.arena);
        if (fits)
            return item(b, k.x.name, k.x.type);
        b->text.length = length;
        b->region.items.count = items;
        b->graph->feeds.count = feeds;
    }
    return x;
}
