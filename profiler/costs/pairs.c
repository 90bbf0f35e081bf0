/* Which nodes of two recordings do the same part of the work. Nodes that share a name or an original belong
 * together, so a node that was fused in one and not in the other is compared with the sum of its pieces. */
#include "profiler/costs/diff.h"

typedef struct Member Member;

struct Member {
    const Record *record;
    bool is_new;
    Member *leader; /* a forest of those that belong together; NULL at a root */
    int pair;       /* of a root: one more than its index, once it has one */
};

static Member *root_of(Member *member)
{
    for (; member->leader; member = member->leader)
        if (member->leader->leader)
            member->leader = member->leader->leader;
    return member;
}

static void join_by(Table *owners, const char *name, Member *member)
{
    Member *other = table_get(owners, name);
    if (!other)
        table_put(owners, name, member);
    else if (root_of(other) != root_of(member))
        root_of(member)->leader = root_of(other);
}

/* A sum goes by its slowest part. */
static void add_to_side(Side *side, const Record *part, Arena *arena)
{
    if (!side->slowest || part->time.median > side->slowest->time.median)
        side->slowest = part;
    side->parts++;
    side->median += part->time.median;
    side->minimum += part->time.minimum;
    side->flops += part->flops;
    EACH (origin, part->origins)
        PUSH(arena, side->origins, *origin);
}

Pairs pair_records(const Recording *old, const Recording *new, Arena *arena)
{
    LIST(Member) members = {0};
    Table by_name = {.arena = arena}, by_origin = {.arena = arena};
    Pairs pairs = {0};
    for (int is_new = 0; is_new < 2; is_new++)
        EACH (record, (is_new ? new : old)->records)
            if (strcmp((*record)->op, "Const") != 0)
                PUSH(arena, members, (Member){*record, is_new});
    EACH (member, members) {
        join_by(&by_name, member->record->name, member);
        EACH (origin, member->record->origins)
            join_by(&by_origin, *origin, member);
    }
    pairs.at = NEW_ARRAY(arena, Pair, members.count);
    EACH (member, members) {
        Member *root = root_of(member);
        if (root->pair == 0)
            root->pair = ++pairs.count;
        Pair *pair = &pairs.at[root->pair - 1];
        add_to_side(member->is_new ? &pair->new : &pair->old, member->record, arena);
    }
    return pairs;
}

bool pair_is_alike(const Pair *pair)
{
    const Record *a = pair->old.slowest, *b = pair->new.slowest;
    if (!a || !b || pair->old.parts != pair->new.parts)
        return false;
    bool both_have_ops = *a->op && *b->op, both_have_types = a->result.rank >= 0 && b->result.rank >= 0;
    return (!both_have_ops ||
            (strcmp(a->op, b->op) == 0 && a->layout == b->layout && pair->old.flops == pair->new.flops)) &&
           (!both_have_types || types_identical(&a->result, &b->result));
}
