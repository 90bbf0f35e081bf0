/* The orders of an axis map's letters: which fit, and what they mean for a port. */
#include "graph/axes.h"

#include <string.h>

bool order_fits(const AxisMap *map, Perm order)
{
    for (int i = 0; i < map->option_count; i++)
        if (perms_equal(map->options[i], order))
            return true;
    if (map->option_count > 0)
        return false;

    unsigned before = 0;
    for (int place = 0, previous = -1; place < map->letters; place++) {
        int letter = order.axis[place];
        if ((map->barriers >> place & 1 && before != (1U << place) - 1) ||
            (map->fixed >> letter & 1 && letter != place))
            return false;
        before |= 1U << letter;
        if (map->unit >> letter & 1)
            continue;
        int must_follow = letter - 1;
        while (must_follow >= 0 && map->unit >> must_follow & 1)
            must_follow--;
        if (map->glued >> letter & 1 && previous != must_follow)
            return false;
        previous = letter;
    }
    return true;
}

static bool has_a_letter_for_each_axis(const AxisPort *port)
{
    for (int axis = 0; axis < port->rank; axis++)
        if (port->axes[axis] != 1U << axis)
            return false;
    return true;
}

Perm port_perm(const AxisPort *port, Perm order)
{
    if (port->rank == order.rank && has_a_letter_for_each_axis(port))
        return order;
    Perm perm = {0};
    for (int place = 0; place < order.rank; place++)
        for (int axis = 0; axis < port->rank; axis++)
            if (__builtin_ctz(port->axes[axis]) == order.axis[place])
                perm.axis[perm.rank++] = axis;
    return perm;
}

static Perm inserted(Perm order, int place, int letter)
{
    memmove(&order.axis[place + 1], &order.axis[place], order.rank++ - place);
    order.axis[place] = letter;
    return order;
}

/* Places the missing letters, each first tried behind its predecessor. `detours` of them may go elsewhere. */
static bool place_rest(const AxisMap *map, Perm partial, unsigned missing, int detours, Perm *order)
{
    if (!missing) {
        *order = partial;
        return order_fits(map, partial);
    }
    int letter = __builtin_ctz(missing), usual = 0;
    for (int place = 0; place < partial.rank; place++)
        usual = partial.axis[place] == letter - 1 ? place + 1 : usual;
    missing &= missing - 1;
    if (place_rest(map, inserted(partial, usual, letter), missing, detours, order))
        return true;
    for (int place = 0; detours > 0 && place <= partial.rank; place++)
        if (place != usual && place_rest(map, inserted(partial, place, letter), missing, detours - 1, order))
            return true;
    return false;
}

static bool order_for_exactly(const AxisMap *map, const AxisPort *port, Perm wanted, Perm *order)
{
    Perm partial = {0};
    unsigned missing = (1U << map->letters) - 1;
    for (int i = 0; i < port->rank; i++) {
        for (unsigned letters = port->axes[wanted.axis[i]] & missing; letters; letters &= letters - 1)
            partial.axis[partial.rank++] = __builtin_ctz(letters);
        missing &= ~port->axes[wanted.axis[i]];
    }
    return place_rest(map, partial, missing, map->fixed || map->barriers ? 2 : 1, order) &&
           perms_equal(port_perm(port, *order), wanted);
}

/* The same order of the other axes, with each of size 1 back in its own place. */
static Perm with_units_at_home(Perm perm, unsigned unit_axes)
{
    Perm tidy = perm_identity(perm.rank);
    for (int from = 0, to = 0; from < perm.rank; from++) {
        if (unit_axes >> perm.axis[from] & 1)
            continue;
        while (unit_axes >> to & 1)
            to++;
        tidy.axis[to++] = perm.axis[from];
    }
    return tidy;
}

bool order_for_port(const AxisMap *map, const AxisPort *port, Perm wanted, unsigned unit_axes, Perm *order)
{
    bool is_free = !(map->option_count || map->glued || map->barriers || map->fixed);
    if (is_free && port->rank == map->letters && has_a_letter_for_each_axis(port)) {
        *order = wanted;
        return true;
    }
    Perm tidy = with_units_at_home(wanted, unit_axes);
    if (map->option_count == 0)
        return order_for_exactly(map, port, wanted, order) ||
               (!perms_equal(tidy, wanted) && order_for_exactly(map, port, tidy, order));

    bool found = false;
    for (int i = 0; i < map->option_count; i++) {
        Perm perm = port_perm(port, map->options[i]);
        if (perms_equal(perm, wanted) || (!found && perms_equal(with_units_at_home(perm, unit_axes), tidy))) {
            *order = map->options[i];
            found = true;
        }
    }
    return found;
}

bool letters_are_tied(const AxisMap *map, int a, int b)
{
    int low = a < b ? a : b, high = a < b ? b : a;
    if (map->option_count > 0) {
        int ascending = 0;
        for (int i = 0; i < map->option_count; i++) {
            Perm places = perm_inverse(map->options[i]);
            ascending += places.axis[low] <= places.axis[high];
        }
        return ascending == 0 || ascending == map->option_count;
    }
    unsigned ends = 1U << low | 1U << high, after_low = (2U << high) - (2U << low);
    unsigned moving = ((1U << map->letters) - 1) & ~map->fixed;
    bool one_is_outside = !(moving & ((2U << low) - 1)) || !(moving >> high);
    return low == high || map->barriers & after_low || !(moving & ends) || one_is_outside ||
           (!(map->unit & ends) && !(after_low & ~map->unit & ~map->glued));
}
