/* The long run over random graphs, and their source for oracles.py. */
#include "differential/export.h"
#include "differential/sweep.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_tally(const Tally *tally)
{
    Op rarest = 0;
    int covered = 0;
    for (Op op = 0; op < OP_COUNT; op++) {
        covered += tally->graphs_with[op] > 0;
        rarest = tally->graphs_with[op] < tally->graphs_with[rarest] ? op : rarest;
    }
    printf("%" PRId64 " graphs of %" PRId64 " nodes, and %" PRId64 " left out because they cannot run\n",
           tally->graphs, tally->nodes, tally->unrunnable);
    printf("%d of %d ops; the rarest is %s, in %" PRId64 " graphs\n", covered, OP_COUNT,
           op_info(rarest)->name, tally->graphs_with[rarest]);
    printf("%" PRId64 " graphs have no finite output, and %" PRId64 " agree only within their slack\n",
           tally->vacuous, tally->with_slack);
    printf("%" PRId64 " routes to a file, %" PRId64 " to a back end and %" PRId64
           " to the other format were declined\n",
           tally->declined[TO_A_FILE], tally->declined[TO_A_BACK_END], tally->declined[TO_THE_OTHER_FORMAT]);
    printf("%" PRId64 " graphs failed\n", tally->failures);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 5 || (strcmp(argv[1], "check") != 0 && strcmp(argv[1], "export") != 0)) {
        (void)fprintf(stderr, "usage: random_sweep check|export FIRST_SEED COUNT [JOBS]\n");
        return GOPT_USAGE;
    }
    mallopt(M_TRIM_THRESHOLD, 1 << 28); /* each graph would fault in its pages anew */
    uint64_t first = strtoull(argv[2], NULL, 10), count = strtoull(argv[3], NULL, 10);
    if (strcmp(argv[1], "export") == 0) {
        export_graphs(first, count);
        return GOPT_OK;
    }
    int jobs = argc == 5 ? (int)strtol(argv[4], NULL, 10) : 1;
    Tally tally = sweep(first, count, jobs > 0 ? jobs : 1);
    print_tally(&tally);
    return tally.failures ? GOPT_MISMATCH : GOPT_OK;
}
