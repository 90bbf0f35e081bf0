#include "differential/sweep.h"

#include "differential/shrink.h"
#include "graph/census.h"
#include "verifier/compare.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SEEDS_PER_PROCESS = 2000, SECONDS_PER_SEED = 10, GENERATING = -1 };

/* What the children share with their parent. */
typedef struct {
    Tally tally;
    uint64_t seed, end;
    int destination;
    Error err;
    RandomGraph *candidate;
    Route route;
} Board;

/* A hang ends in a signal. Time that the process spends waiting for a core does not count. */
static void limit_time(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_PER_SEED}, NULL);
}

/* Whether the work failed, or died. The board then says why. */
static bool fails_in_a_child(bool (*work)(Board *board), Board *board)
{
    (void)fflush(NULL);
    board->err.message[0] = 0;
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* cmocka would catch these, and go on with the other tests in the child. */
        static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
        for (int i = 0; i < COUNT_OF(signals); i++)
            (void)signal(signals[i], SIG_DFL);
        setenv("CMOCKA_TEST_ABORT", "1", true);
        limit_time();
        bool passed = work(board);
        (void)fflush(NULL);
        _exit(!passed);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status))
        error_set(&board->err, "%s", strsignal(WTERMSIG(status)));
    return status != 0;
}

static void count_graph(Tally *tally, const Expectation *expectation)
{
    const RandomGraph *graph = expectation->graph;
    bool has[OP_COUNT] = {[OP_RETURN] = true}, has_numbers = false;
    Nodes nodes = model_needed_nodes(graph->model, graph->arena);
    EACH (node, nodes)
        has[(*node)->op] = true;
    for (Op op = 0; op < OP_COUNT; op++)
        tally->graphs_with[op] += has[op];
    for (int i = 0; i < graph->outputs.count; i++)
        has_numbers |= has_finite_element(expectation->outputs[i]);
    tally->graphs++;
    tally->nodes += nodes.count;
    tally->vacuous += !has_numbers;
}

static bool check_seed(Board *board, Arena *arena)
{
    board->destination = GENERATING;
    RandomGraph graph = graph_for(board->seed, arena);
    board->destination = 0;
    Expectation expectation;
    Status status = expectation_make(&expectation, &graph, &board->err);
    if (status != GOPT_OK) {
        board->tally.unrunnable++;
        return status != GOPT_MISMATCH;
    }
    count_graph(&board->tally, &expectation);
    for (; board->destination < DESTINATIONS; board->destination++) {
        Route route = route_for(&graph, board->destination);
        status = route_check(&route, &expectation, &board->err);
        board->tally.declined[board->destination] += status == GOPT_UNSUPPORTED;
        if (status == GOPT_MISMATCH)
            return false;
    }
    board->tally.with_slack += expectation.used_slack;
    return true;
}

static bool check_seeds(Board *board)
{
    bool passed = true;
    for (int left = SEEDS_PER_PROCESS; passed && left > 0 && board->seed < board->end; left--) {
        Arena *arena = arena_new();
        limit_time();
        passed = check_seed(board, arena);
        board->seed += passed;
        arena_free(arena);
    }
    return passed;
}

static bool check_candidate(Board *board)
{
    Expectation expectation;
    if (random_graph_load(board->candidate, &board->err) != GOPT_OK)
        return true;
    Status status = expectation_make(&expectation, board->candidate, &board->err);
    return (status == GOPT_OK ? route_check(&board->route, &expectation, &board->err) : status) !=
           GOPT_MISMATCH;
}

static bool still_fails(RandomGraph *graph, void *context)
{
    Board *board = context;
    board->candidate = graph;
    return fails_in_a_child(check_candidate, board);
}

static void report(Board *board)
{
    static const char *const formats[] = {
        [FORMAT_TEXT] = "text", [FORMAT_ONNX] = "ONNX", [FORMAT_TENSORFLOW] = "TensorFlow"};
    printf("== seed %" PRIu64 ": %s\n", board->seed, board->err.message);
    if (board->destination == GENERATING)
        return;
    Arena *arena = arena_new();
    RandomGraph graph = graph_for(board->seed, arena);
    board->route = route_for(&graph, board->destination);
    RandomGraph smallest = shrink(&graph, still_fails, board);
    still_fails(&smallest, board);
    printf("# from %s, %s\n# %s\n%s\n", formats[graph.format], route_text(&board->route, arena),
           board->err.message, graph_report(&smallest));
    arena_free(arena);
}

static void sweep_share(Board *board)
{
    while (board->seed < board->end) {
        if (fails_in_a_child(check_seeds, board)) {
            report(board);
            board->tally.failures++;
            board->seed++;
        }
    }
    (void)fflush(NULL);
}

void tally_add(Tally *sum, const Tally *more)
{
    for (size_t i = 0; i < sizeof *sum / sizeof(int64_t); i++)
        ((int64_t *)sum)[i] += ((const int64_t *)more)[i];
}

Tally sweep(uint64_t first, uint64_t count, int jobs)
{
    Board *boards =
        mmap(NULL, jobs * sizeof *boards, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(boards != MAP_FAILED);
    (void)fflush(NULL);
    for (int job = jobs; job-- > 0;) {
        boards[job].seed = first + count * job / jobs;
        boards[job].end = first + count * (job + 1) / jobs;
        if (job > 0 && fork() != 0)
            continue;
        sweep_share(&boards[job]);
        if (job > 0)
            _exit(0);
    }
    while (wait(NULL) > 0)
        ;
    Tally tally = {0};
    for (int job = 0; job < jobs; job++) {
        assert_int_equal(boards[job].seed, boards[job].end);
        tally_add(&tally, &boards[job].tally);
    }
    munmap(boards, jobs * sizeof *boards);
    return tally;
}
