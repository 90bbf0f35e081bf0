/* Threads that each have their own models get what one thread gets. ThreadSanitizer makes more of this. */
#include "limits/jobs.h"
#include "support/scratch_files.h"

#include <pthread.h>

enum { THREADS = 8, MOST_JOBS = 16 };

typedef struct {
    int first; /* job */
    const char *folder;
    Work work[MOST_JOBS];
    Status status[MOST_JOBS];
} Worker;

/* oneDNN is not built with the sanitizer, which therefore misses the atomics that guard its cache. */
const char *known_races(void) __asm__("__tsan_default_suppressions");

const char *known_races(void)
{
    return "called_from_lib:libdnnl.so\n";
}

static int job_count(void)
{
    int count = 0;
    while (jobs[count].name)
        count++;
    return count;
}

static void *do_every_job(void *context)
{
    Worker *worker = context;
    for (int count = job_count(), turn = 0; turn < count; turn++) {
        int job = (worker->first + turn) % count;
        worker->work[job].folder = worker->folder;
        worker->status[job] = jobs[job].run(&worker->work[job]);
    }
    return NULL;
}

/* The lone thread goes last, so that the others meet whatever is set up on first use. */
TEST(eight_threads_agree_with_one)
{
    Worker *workers = NEW_ARRAY(test_arena(), Worker, THREADS + 1), *alone = &workers[THREADS];
    pthread_t threads[THREADS];
    assert_true(job_count() <= MOST_JOBS);
    for (int i = 0; i <= THREADS; i++) {
        workers[i] = (Worker){i / 2, scratch_path(arena_printf(test_arena(), "%d", i))};
        assert_ok(folder_make(workers[i].folder, test_arena(), &err));
    }
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, do_every_job, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    do_every_job(alone);

    for (int i = 0; i <= THREADS; i++)
        for (int job = 0; jobs[job].name; job++)
            if (workers[i].status[job] != GOPT_OK || workers[i].work[job].digest != alone->work[job].digest)
                fail_msg("thread %d differs in '%s': %s", i, jobs[job].name,
                         workers[i].work[job].err.message);
}

RUN_TESTS(cmocka_unit_test(eight_threads_agree_with_one))
