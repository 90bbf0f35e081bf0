#include "rewriters/layout/pairs.h"

static int place_of(Perm perm, int axis)
{
    int place = 0;
    while (perm.axis[place] != axis)
        place++;
    return place;
}

bool pair_is_in_order(Pair axes, Perm layout)
{
    return place_of(layout, axes.first) < place_of(layout, axes.second);
}

bool pair_that_differs(const Net *net, Perm a, Perm b, int index, Pair *axes)
{
    if (perms_equal(a, b))
        return false;
    for (axes->first = 0; axes->first < net->rank; axes->first++)
        for (axes->second = axes->first + 1; axes->second < net->rank; axes->second++)
            if (!(net->unit_axes & (1U << axes->first | 1U << axes->second)) &&
                pair_is_in_order(*axes, a) != pair_is_in_order(*axes, b) && index-- == 0)
                return true;
    return false;
}

bool pair_into_site(const End *end, Pair axes, Pair *letters)
{
    if (!site_can_move(end->site))
        return false;
    letters->first = __builtin_ctz(end->port->axes[place_of(end->view, axes.first)]);
    letters->second = __builtin_ctz(end->port->axes[place_of(end->view, axes.second)]);
    return !letters_are_tied(&end->site->map, letters->first, letters->second);
}

static int axis_of_letter(const End *end, int letter)
{
    for (int axis = 0; axis < end->port->rank; axis++)
        if (end->port->axes[axis] >> letter & 1 && !(end->net->unit_axes >> end->view.axis[axis] & 1))
            return end->view.axis[axis];
    return -1;
}

bool pair_into_net(const End *end, Pair letters, Pair *axes)
{
    *axes = (Pair){axis_of_letter(end, letters.first), axis_of_letter(end, letters.second)};
    return axes->first >= 0 && axes->second >= 0 && axes->first != axes->second;
}
