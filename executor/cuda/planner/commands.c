/* From views and shapes to the jobs of our own kernels. */
#include "executor/cuda/planner/planner.h"

#include <string.h>

/* A tile is worth its two phases if this much of each side is filled. */
enum { SHORTEST_TILED_SIDE = 8 };

static Array array_of(Place place, const Tensor *tensor)
{
    return (Array){place, tensor->type.dtype == DT_BOOL ? ELEMENT_BOOL : ELEMENT_F32, tensor->type};
}

Array operand_array(const Planner *planner, int slot)
{
    const Tensor *tensor = call_operand(planner->call, slot);
    return tensor ? array_of((Place){IN_OPERAND, slot}, tensor) : (Array){0};
}

Array result_array(const Planner *planner, int port)
{
    return array_of((Place){IN_RESULT, port}, planner->call->out[port]);
}

static Place add_temporary(Planner *planner, int64_t bytes, const void *table)
{
    PUSH(planner->arena, planner->program->temporaries, (Temporary){bytes, table, NO_SLOT});
    return (Place){IN_TEMPORARY, planner->program->temporaries.count - 1};
}

Array temporary_array(Planner *planner, Element element, Type type)
{
    int64_t size = element == ELEMENT_F32 ? 4 : element == ELEMENT_BOOL ? 1 : 2;
    planner->declined |= type_count(&type) <= 0;
    return (Array){add_temporary(planner, size * narrow(planner, type_count(&type)), NULL), element, type};
}

Array reshaped(Array array, Type type)
{
    array.type = type;
    return array;
}

int32_t narrow(Planner *planner, int64_t number)
{
    bool fits = number >= -INT32_MAX && number <= INT32_MAX;
    planner->declined |= !fits;
    return fits ? (int32_t)number : 1;
}

Command *add_command(Planner *planner, const Work *work, Array to, Array first, Array second)
{
    Program *program = planner->program;
    PUSH(planner->arena, program->commands, (Command){.places = {to.place, first.place, second.place}});
    Command *command = &program->commands.at[program->commands.count - 1];
    memcpy(&command->work, work, sizeof *work);
    return command;
}

/* Drops the axes of size 1, and joins neighbours that step as one. */
static View simplified(View view)
{
    View simple = {.offset = view.offset};
    for (int axis = 0; axis < view.rank; axis++) {
        int last = simple.rank - 1;
        if (view.sizes[axis] == 1)
            continue;
        if (last >= 0 && simple.strides[last] == view.sizes[axis] * view.strides[axis]) {
            simple.sizes[last] *= view.sizes[axis];
            simple.strides[last] = view.strides[axis];
        } else {
            view_add_axis(&simple, view.sizes[axis], view.strides[axis]);
        }
    }
    if (simple.rank == 0)
        view_add_axis(&simple, 1, 0);
    return simple;
}

static Walk walk_of(Planner *planner, Element element, View view)
{
    view = simplified(view);
    planner->declined |= view.rank > MAX_WALK_AXES;
    Walk walk = {element, view.rank, narrow(planner, view.offset)};
    for (int axis = 0; axis < view.rank && axis < MAX_WALK_AXES; axis++) {
        walk.sizes[axis] = narrow(planner, view.sizes[axis]);
        walk.strides[axis] = narrow(planner, view.strides[axis]);
    }
    return walk;
}

static uint32_t blocks_for(int64_t count, int64_t each)
{
    return (uint32_t)((count + each - 1) / each);
}

Work blank_work(WorkKind kind)
{
    Work work;
    memset(&work, 0, sizeof work);
    work.kind = kind;
    return work;
}

Work kernel_work(KernelKind kind, int64_t threads)
{
    Work work = blank_work(WORK_KERNEL);
    work.kernel.kind = kind;
    work.kernel.blocks = blocks_for(threads, BLOCK_THREADS);
    work.kernel.phases = 1;
    return work;
}

int formula_add(Formula *formula, MapStep step)
{
    if (formula->step_count == MAX_MAP_STEPS)
        formula->planner->declined = true;
    else
        formula->steps[formula->step_count++] = step;
    return formula->step_count - 1;
}

int formula_read(Formula *formula, Array array)
{
    if (formula->read_count == MAX_READS)
        formula->planner->declined = true;
    else
        formula->reads[formula->read_count++] = array;
    return formula_add(formula, (MapStep){STEP_READ, {formula->read_count - 1}});
}

int formula_constant(Formula *formula, double value)
{
    return formula_add(formula, (MapStep){STEP_CONSTANT, .p = (float)value});
}

int formula_apply(Formula *formula, StepKind kind, int a, int b)
{
    return formula_add(formula, (MapStep){kind, {a, b}});
}

int formula_with(Formula *formula, int value, StepKind kind, Array operand)
{
    return is_present(operand) ? formula_apply(formula, kind, value, formula_read(formula, operand)) : value;
}

static void add_map(const Formula *formula, Array to, View to_view, const View *from_views)
{
    Planner *planner = formula->planner;
    Work work = kernel_work(KERNEL_MAP, view_count(&to_view));
    MapJob *job = &work.kernel.map;
    work.kernel.shared_bytes = formula->step_count * BLOCK_THREADS * sizeof(float);
    job->count = narrow(planner, view_count(&to_view));
    job->step_count = formula->step_count;
    job->to = walk_of(planner, to.element, to_view);
    memcpy(job->steps, formula->steps, sizeof job->steps);
    for (int i = 0; i < formula->read_count; i++)
        job->from[i] = walk_of(planner, formula->reads[i].element, from_views[i]);
    Command *command = add_command(planner, &work, to, (Array){0}, (Array){0});
    for (int i = 0; i < formula->read_count; i++)
        command->places[1 + i] = formula->reads[i].place;
}

void add_formula(const Formula *formula, Array to)
{
    View views[MAX_READS];
    for (int i = 0; i < formula->read_count; i++)
        views[i] = view_broadcast(&formula->reads[i].type, &to.type);
    add_map(formula, to, view_whole(&to.type), views);
}

/* `from` is simplified, and is copied to a dense result. False if tiles would not help. */
static bool add_tiles(Planner *planner, Array to, Array source, View from)
{
    int last = from.rank - 1, contiguous = 0;
    while (contiguous < last && from.strides[contiguous] != 1)
        contiguous++;
    int64_t rows = from.sizes[last], columns = from.sizes[contiguous];
    if (contiguous == last || rows < SHORTEST_TILED_SIDE || columns < SHORTEST_TILED_SIDE)
        return false;
    View dense = dense_like(from);
    Work work = kernel_work(KERNEL_TRANSPOSE, 0);
    TransposeJob *job = &work.kernel.transpose;
    *job = (TransposeJob){rows, columns, narrow(planner, from.strides[last]),
                          narrow(planner, dense.strides[contiguous])};
    from.sizes[last] = from.sizes[contiguous] = dense.sizes[last] = dense.sizes[contiguous] = 1;
    job->to = walk_of(planner, ELEMENT_F32, dense);
    job->from = walk_of(planner, ELEMENT_F32, from);
    work.kernel.blocks = view_count(&from) * blocks_for(rows, TILE) * blocks_for(columns, TILE);
    work.kernel.shared_bytes = sizeof(float[TILE][TILE + 1]);
    work.kernel.phases = 2;
    add_command(planner, &work, to, source, (Array){0});
    return true;
}

void add_copy(Planner *planner, Array to, View to_view, Array from, View from_view)
{
    View written = simplified(to_view);
    bool dense = written.rank == 1 && written.strides[0] == 1 && written.offset == 0;
    if (dense && to.element == ELEMENT_F32 && from.element == ELEMENT_F32 &&
        add_tiles(planner, to, from, simplified(from_view)))
        return;
    Formula formula = {planner};
    formula_read(&formula, from);
    add_map(&formula, to, to_view, &from_view);
}

Taps *new_taps(Planner *planner, Resampling *resampling, int axis, int64_t size)
{
    resampling->sizes[axis] = size;
    return resampling->taps[axis] = NEW_ARRAY(planner->arena, Taps, size);
}

Array add_resampling(Planner *planner, Array to, Array from, const Resampling *resampling)
{
    int last = from.type.rank - 1;
    while (last >= 0 && !resampling->taps[last])
        last--;
    if (last < 0 && is_present(to))
        add_copy(planner, to, view_whole(&to.type), from, view_whole(&from.type));
    for (int axis = 0; axis <= last; axis++) {
        if (!resampling->taps[axis])
            continue;
        Slabs slabs = slabs_of(&from.type, axis, axis + 1);
        Type type = from.type;
        int64_t size = type.dims[axis] = resampling->sizes[axis];
        Array next = axis == last && is_present(to) ? to : temporary_array(planner, ELEMENT_F32, type);
        Array taps = {add_temporary(planner, size * (int64_t)sizeof(Taps), resampling->taps[axis])};
        Work work = kernel_work(KERNEL_SAMPLE, type_count(&type));
        work.kernel.sample = (SampleJob){type_count(&type), slabs.size, size, slabs.inner, resampling->fill};
        add_command(planner, &work, next, from, taps);
        from = next;
    }
    return is_present(to) ? to : from;
}

void add_fold(Planner *planner, FoldOp op, bool mean, Array to, Array from, Array centers)
{
    enum { ELEMENTS_EACH = 4, SIDEWAYS_SHARERS = 16 };
    View kept = view_whole(&from.type), folded = kept;
    bool sideways = true; /* so that neighbouring threads read neighbouring elements */
    for (int axis = 0; axis < kept.rank; axis++) {
        bool stays = to.type.dims[axis] == from.type.dims[axis];
        (stays ? &folded : &kept)->sizes[axis] = 1;
        sideways = from.type.dims[axis] > 1 ? stays : sideways;
    }
    Work work = kernel_work(KERNEL_FOLD, 0);
    FoldJob *job = &work.kernel.fold;
    job->op = op;
    job->count = view_count(&kept);
    job->size = view_count(&folded);
    job->sideways = sideways;
    job->scale = mean ? 1.0 / job->size : 1;
    job->kept = walk_of(planner, ELEMENT_F32, kept);
    job->folded = walk_of(planner, ELEMENT_F32, folded);
    uint32_t most = sideways ? SIDEWAYS_SHARERS : BLOCK_THREADS;
    for (job->sharers = 1; job->sharers < most && job->sharers * ELEMENTS_EACH < job->size; job->sharers *= 2)
        work.kernel.phases++;
    work.kernel.blocks = blocks_for(job->count, BLOCK_THREADS / job->sharers);
    work.kernel.shared_bytes = sizeof(double[BLOCK_THREADS]);
    add_command(planner, &work, to, from, centers);
}
