#include "executor/cuda/twins.h"

static Twin **chain_for(Twins *twins, const void *host)
{
    return &twins->chains[((uint64_t)(uintptr_t)host * UINT64_C(0x9e3779b97f4a7c15) >> 32) % TWIN_CHAINS];
}

Twin *twin_find(Twins *twins, const void *host)
{
    Twin *twin = *chain_for(twins, host);
    while (twin && twin->host != host)
        twin = twin->next;
    return twin;
}

Twin *twin_add(Twins *twins, const void *host, Lease lease)
{
    Twin **chain = chain_for(twins, host), *twin = twins->spare ? twins->spare : NEW(twins->arena, Twin);
    twins->spare = twin->next;
    *twin = (Twin){host, lease, .next = *chain};
    return *chain = twin;
}

static void unlink_twin(Twins *twins, Twin **link)
{
    Twin *twin = *link;
    *link = twin->next;
    twin->next = twins->spare;
    twins->spare = twin;
}

void twin_remove(Twins *twins, const Twin *twin)
{
    Twin **link = chain_for(twins, twin->host);
    while (*link != twin)
        link = &(*link)->next;
    unlink_twin(twins, link);
}

void twins_clear(Twins *twins)
{
    for (int i = 0; i < TWIN_CHAINS; i++)
        while (twins->chains[i])
            unlink_twin(twins, &twins->chains[i]);
}
