/* What a session prepares once, and where it puts tensors. */
#include "support/sessions.h"

#include "executor/cpu/cpu.h"
#include "executor/heap.h"
#include "formats/file.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The sanitizers bring an allocator of their own. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define COUNTS_ALLOCATIONS
static atomic_int allocations;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name):
// glibc's
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size),
    *__libc_memalign(size_t unit, size_t size);

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

void *aligned_alloc(size_t unit, size_t size)
{
    allocations++;
    return __libc_memalign(unit, size);
}

int posix_memalign(void **out, size_t unit, size_t size)
{
    *out = aligned_alloc(unit, size);
    return !*out;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name)
#endif

/* It has results in place, parts of tensors, a Concat that its parts move into, and a reference kernel. */
static const char network[] =
    "x = Input : f32[1,?,24,32]\n"
    "a = Swish(x); b = Add(a, x); c = LayerNorm(b, -1, f32[32]{random 1})\n"
    "d, e = Split(c, 1); f = Tanh(d); g = Softmax(e, -1); h = Concat(g, f, e, 1)\n"
    "i = MaxPool(h, [1,2,2,1], [1,2,2,1]) layout=nhwc\n"
    "j = Resize(i, _, f32[4]{1, 2, 2, 1}) mode=linear\n"
    "k = Mul(j, h); l = Transpose(k, [0,3,1,2]); m = ReduceMean(l, [2,3]); n = Sin(m)\n"
    "o = Conv(k, f32[3,3,32,32]{random 2}) layout=nhwc filter=hwio pads=[1,1,1,1]\n"
    "p = Conv(o, f32[3,3,32,1]{random 3}) layout=nhwc filter=hwcm strides=[2,2]\n"
    "q = Conv(p, f32[8,32,1,1]{random 4}) layout=nhwc; r = Attention(q, q, q)\n"
    "s = MatMul(r, r) transpose_a=1; t = MatMul(s, f32[8,5]{random 5})\n"
    "return n, l, f, t";

static const Tensor *image(int rows, int seed)
{
    return parse_tensor(arena_printf(test_arena(), "f32[1,%d,24,32]{random %d}", rows, seed));
}

static Status run_on(const Runner *runner, const Tensor *x, Error *err)
{
    return session_run(runner->session, &(Feed){runner->model->main->inputs.at[0], x}, 1, &runner->observer,
                       err);
}

static bool give_the_same(const Runner *a, const Runner *b)
{
    for (int i = 0; i < a->model->main->sink->operands.count; i++)
        if (!tensors_identical(session_output(a->session, i), session_output(b->session, i)))
            return false;
    return true;
}

TEST(a_steady_run_allocates_nothing)
{
#ifdef COUNTS_ALLOCATIONS
    const Tensor *inputs[] = {image(96, 1), image(96, 2)};
    for (int threads = 1; threads <= 2; threads++) {
        Runner runner = runner_open(network, (SessionOptions){&cpu_backend, threads});
        int before = allocations;
        for (int run = 0; run < 6; run++) {
            if (run == 3) {
                assert_true(allocations > before);
                before = allocations;
            }
            assert_ok(run_on(&runner, inputs[run % 2], &err));
        }
        assert_int_equal(allocations, before);
    }
#else
    skip();
#endif
}

TEST(the_plan_changes_no_bit)
{
    static const int rows[] = {8, 8, 8, 16, 16, 4, 8, 8};
    Runner planned = runner_open(network, (SessionOptions){&cpu_backend, 1});
    Runner unplanned = runner_open(network, (SessionOptions){&cpu_backend, 1, .unplanned = true});
    for (int i = 0; i < COUNT_OF(rows); i++) {
        assert_ok(run_on(&planned, image(rows[i], i), &err));
        assert_ok(run_on(&unplanned, image(rows[i], i), &err));
        assert_true(give_the_same(&planned, &unplanned));
    }
}

static Status note_place(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                         Error *err)
{
    (void)in, (void)err;
    for (int port = 0; port < node->results.count; port++)
        ((const char **)context)[node_result(node, port)->name[0] - 'a'] = out[port]->data;
    return GOPT_OK;
}

#define PLACE(letter) places[(letter) - 'a']

TEST(results_lie_in_their_operands_or_their_readers)
{
    const char *places[26];
    Runner runner = runner_open(network, (SessionOptions){&cpu_backend, 1});
    runner.observer = (Observer){.ended = note_place, .context = places};
    for (int run = 0; run < 2; run++)
        assert_ok(run_on(&runner, image(8, 1), &err));
    size_t half = sizeof(float[4][24][32]);
    assert_ptr_not_equal(PLACE('a'), PLACE('x'));
    assert_ptr_equal(PLACE('b'), PLACE('a'));
    assert_ptr_equal(PLACE('c'), PLACE('a'));
    assert_ptr_equal(PLACE('d'), PLACE('c'));
    assert_ptr_equal(PLACE('g'), PLACE('h'));
    assert_ptr_equal(PLACE('f'), PLACE('h') + half);
    assert_ptr_equal(PLACE('k'), PLACE('j'));
}

TEST(nothing_overwrites_what_is_still_needed)
{
    static const struct {
        const char *text, *outputs;
    } cases[] = {
        {"a = Neg(x); b = Reshape(a, [2,1]); c = Neg(a); return c, b", "f32[2]{1, 2}; f32[2,1]{-1, -2}"},
        {"a = Neg(x); b, c = Split(a, 0); d = Square(a); e = Neg(c); return d, e", "f32[2]{1, 4}; f32[1]{2}"},
        {"a = Neg(x); b = Concat(a, a, 0); c = Neg(b); return c, a", "f32[4]{1, 2, 1, 2}; f32[2]{-1, -2}"},
        {"c = Const(f32[2]{3, 4}); y = Add(c, f32[2]{1})", "f32[2]{4, 5}"},
        {"a = Neg(x); y = If(true, a) { p = Input; q = Neg(p); return q } { p = Input; return p }; return y, "
         "a",
         "f32[2]{1, 2}; f32[2]{-1, -2}"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Runner runner = runner_open(arena_printf(test_arena(), "x = Input : f32[2]; %s", cases[i].text),
                                    (SessionOptions){&cpu_backend, 1});
        for (int run = 0; run < 3; run++)
            assert_runner_gives(&runner, "f32[2]{1, 2}", cases[i].outputs);
    }
}

TEST(the_parts_of_a_concat_may_change_their_sizes)
{
    Runner runner =
        runner_open("x = Input : f32[?]; y = Input : f32[?]; a = Neg(x); b = Neg(f32[2]{8, 9}); c = Neg(y)\n"
                    "z = Concat(a, b, c, 0)",
                    (SessionOptions){&cpu_backend, 1});
    for (int run = 0; run < 2; run++)
        assert_runner_gives(&runner, "f32[1]{1}; f32[2]{2, 3}", "f32[5]{-1, -8, -9, -2, -3}");
    assert_runner_gives(&runner, "f32[2]{1, 2}; f32[1]{3}", "f32[5]{-1, -2, -8, -9, -3}");
    assert_runner_gives(&runner, "f32[2]{1, 2}; f32[0]{}", "f32[4]{-1, -2, -8, -9}");
}

/* A back end that takes every node, sums its last operand once, and tells what it was given. */
static struct {
    bool repeats, aligned;
    float sum;
} spied;

static Status run_spy(void *state, Call *call, bool *taken)
{
    (void)state;
    int slot = call->node->operands.count - 1;
    spied.repeats = call->repeats;
    spied.aligned = tensor_is_aligned(call->in[slot]);
    if (!call->repeats) {
        spied.sum = 0;
        for (int64_t i = 0; i < tensor_count(call->in[slot]); i++)
            spied.sum += (float)tensor_float(call->in[slot], i);
        call_packed(call, slot);
    }
    memset(call->out[0]->data, 0, tensor_bytes(call->out[0]));
    *taken = true;
    return GOPT_OK;
}

static Runner open_spied(const char *text)
{
    static Backend spy;
    spy = (Backend){"spy", reference_backend.open, run_spy};
    return runner_open(text, (SessionOptions){&spy});
}

TEST(a_call_repeats_until_a_shape_or_a_size_changes)
{
    static const struct {
        const char *inputs;
        bool repeats;
    } runs[] = {{"f32[30]{1}; i64[1]{2}", false},
                {"f32[30]{2}; i64[1]{2}", true},
                {"f32[30]{2}; i64[1]{3}", false},
                {"f32[31]{2}; i64[1]{3}", false},
                {"f32[31]{3}; i64[1]{3}", true}};
    Runner runner = open_spied("x = Input : f32[?]; n = Input : i64[1]; y = Tile(x, n)");
    for (int i = 0; i < COUNT_OF(runs); i++) {
        assert_ok(runner_run(&runner, runs[i].inputs, &err));
        assert_int_equal(spied.repeats, runs[i].repeats);
    }
    assert_int_equal(tensor_count(session_output(runner.session, 0)), 93);
    for (int run = 0; run < 2; run++)
        assert_fails(runner_run(&runner, "f32[31]{3}; i64[1]{-2}", &err), GOPT_INVALID, "Tile");
}

TEST(a_packed_constant_is_aligned_only_when_it_is_read)
{
    Runner runner = open_spied("w = Const(f32[2048]{0.5}); x = Input : f32[?,1]; y = Add(x, w)");
    Model *model = (Model *)runner.model;
    Tensor *weights = (Tensor *)node_result(model->main->first, 0)->fact.constant;
    Text file = {.arena = test_arena()};
    text_append(&file, "?", 1);
    text_append(&file, weights->data, tensor_bytes(weights));
    Bytes mapped;
    assert_ok(
        file_write(scratch_path("weights"), (Bytes){(uint8_t *)file.chars, file.length}, test_arena(), &err));
    assert_ok(file_map_for(&mapped, model, scratch_path("weights"), &err));
    weights->data = (void *)(mapped.data + 1);

    static const char *const inputs[] = {"f32[30,1]{1}", "f32[30,1]{2}", "f32[31,1]{1}", "f32[31,1]{2}"};
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        assert_ok(runner_run(&runner, inputs[i], &err));
        assert_int_equal(spied.aligned, i % 2 == 0);
        assert_true(spied.sum == 1024);
    }
}

TEST(freed_neighbours_merge_and_the_tightest_hole_is_taken)
{
    enum { UNIT = 1 << 16 };
    Heap *heap = heap_new(test_arena());
    char *at[6];
    for (int i = 0; i < COUNT_OF(at); i++)
        at[i] = heap_take(heap, UNIT);
    static const int freed[] = {0, 2, 4, 1};
    for (int i = 0; i < COUNT_OF(freed); i++)
        heap_give(heap, at[freed[i]], UNIT);
    assert_ptr_equal(heap_take(heap, UNIT), at[4]);
    assert_ptr_equal(heap_take(heap, 3L * UNIT), at[0]);
    assert_true(heap_take(heap, UNIT) > at[5]);
}

typedef struct {
    const Runner *expected;
    const Tensor *input;
    bool agreed;
} Worker;

static void *work(void *context)
{
    Worker *worker = context;
    Error err;
    Runner runner = {worker->expected->model};
    worker->agreed =
        session_open(&runner.session, runner.model, &(SessionOptions){&cpu_backend, 1}, &err) == GOPT_OK;
    for (int run = 0; run < 20 && worker->agreed; run++)
        worker->agreed =
            run_on(&runner, worker->input, &err) == GOPT_OK && give_the_same(&runner, worker->expected);
    session_close(runner.session);
    return NULL;
}

TEST(sessions_on_separate_threads_share_a_model)
{
    Runner expected = runner_open("x = Input : f32[1,8,24,32]; w = Const(f32[3,3,32,16]{random 1})\n"
                                  "a = Conv(x, w) layout=nhwc filter=hwio; b = Gelu(a)\n"
                                  "c = MatMul(b, f32[16,40]{random 2}); y = Softmax(c, -1)",
                                  (SessionOptions){&cpu_backend, 1});
    const Tensor *input = image(8, 1);
    assert_ok(run_on(&expected, input, &err));
    pthread_t threads[3];
    Worker workers[COUNT_OF(threads)];
    for (int i = 0; i < COUNT_OF(threads); i++) {
        workers[i] = (Worker){&expected, input};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < COUNT_OF(threads); i++)
        assert_true(workers[i].agreed);
}

RUN_TESTS(cmocka_unit_test(a_steady_run_allocates_nothing), cmocka_unit_test(the_plan_changes_no_bit),
          cmocka_unit_test(results_lie_in_their_operands_or_their_readers),
          cmocka_unit_test(nothing_overwrites_what_is_still_needed),
          cmocka_unit_test(the_parts_of_a_concat_may_change_their_sizes),
          cmocka_unit_test(a_call_repeats_until_a_shape_or_a_size_changes),
          cmocka_unit_test(a_packed_constant_is_aligned_only_when_it_is_read),
          cmocka_unit_test(freed_neighbours_merge_and_the_tightest_hole_is_taken),
          cmocka_unit_test(sessions_on_separate_threads_share_a_model))
