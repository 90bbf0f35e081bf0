/* libgomp's threads spin for milliseconds while they wait for each other. On a busy machine that takes the
 * core from the very thread that they wait for, and two threads are several times slower than one. A short
 * spin cures it, but libgomp reads that setting only while it is loaded, before main(). So the command starts
 * itself again. */
#include "cli.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static bool will_use_threads(const Arguments *arguments)
{
    bool verifies = arguments->command == OPTIMIZE && !arguments->no_verify;
    bool runs = verifies || arguments->command & (RUN | TRAIN | BENCH | DIFF) || arguments->auto_layout ||
                wants_profile(arguments);
    return runs && !arguments->help && !arguments->version && arguments->run.threads != 1;
}

void restart_with_short_spins(const Arguments *arguments, char **words)
{
    if (!will_use_threads(arguments) || arguments->drained_a_stream || getenv("GOMP_SPINCOUNT") ||
        getenv("OMP_WAIT_POLICY"))
        return;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the path as a number */
    const char *program = (const char *)getauxval(AT_EXECFN);
    if (program && setenv("GOMP_SPINCOUNT", "3000", 0) == 0)
        execv(program, words);
}
