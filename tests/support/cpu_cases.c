#include "support/cpu_cases.h"
#include "support/fences.h"

#include "executor/cpu/cpu.h"
#include "executor/cpu/isa.h"

#include <stdlib.h>
#include <string.h>

const char *with_random_tensors(const char *text)
{
    Text full = {.arena = test_arena()};
    for (int seed = 1; *text; text++) {
        size_t length = *text == '#' ? strcspn(text, "]") : 0;
        if (length)
            text_printf(&full, "f32%.*s{random %d}", (int)length, text + 1, seed++);
        else
            text_append(&full, text, 1);
        text += length;
    }
    return full.chars;
}

static bool last_taken;

static Status run_and_note(void *state, Call *call, bool *taken)
{
    Status status = run_fenced(&cpu_backend, state, call, taken);
    last_taken = *taken;
    return status;
}

Runner open_on_cpu(const char *text, int threads)
{
    static Backend noting;
    noting = (Backend){"noting", cpu_backend.open, run_and_note};
    return runner_open(text, (SessionOptions){&noting, threads});
}

bool force_next_isa(int *index)
{
    while (isa_at(*index) && !isa_at(*index)->is_supported())
        ++*index;
    const Isa *isa = isa_at((*index)++);
    setenv("GRAPHOPT_ISA", isa ? isa->name : "", true);
    return isa;
}

bool cpu_took_last_node(void)
{
    return last_taken;
}

static void assert_outputs_close(const Runner *fast, const Runner *plain, double share_of_largest)
{
    for (int i = 0; i < fast->model->main->sink->operands.count; i++)
        assert_tensors_close(session_output(fast->session, i), session_output(plain->session, i),
                             share_of_largest);
}

void assert_agrees(const Runner *fast, const Runner *plain, const char *inputs)
{
    assert_ok(runner_run(fast, inputs, &err));
    assert_ok(runner_run(plain, inputs, &err));
    assert_outputs_close(fast, plain, ROUNDING);
}

static void check_case(const char *line, bool taken, double share_of_largest)
{
    const char *text = with_random_tensors(line);
    Runner plain = runner_open(text, (SessionOptions){&reference_backend});
    assert_ok(runner_run(&plain, "", &err));
    print_message("%s\n", line);
    for (int isa = 0; force_next_isa(&isa);) {
        for (int threads = 1; threads <= 3; threads += 2) {
            Runner fast = open_on_cpu(text, threads);
            for (int run = 0; run < 2; run++) { /* the second uses what the first prepared */
                assert_ok(runner_run(&fast, "", &err));
                assert_outputs_close(&fast, &plain, share_of_largest);
            }
            if (last_taken != taken)
                fail_msg("the cpu back end %s it", taken ? "declined" : "took");
        }
    }
}

void check_cases(const char *const *cases, int count, bool taken, double share_of_largest)
{
    for (int i = 0; i < count; i++)
        check_case(cases[i], taken, share_of_largest);
}
