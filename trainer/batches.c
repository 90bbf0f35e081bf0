/* The examples of each step. They follow from the seed and the step's number alone, so a checkpoint needs
 * nothing else to resume. */
#include "graph/random.h"
#include "trainer/trainer.h"

#include <inttypes.h>

enum { USUAL_BATCH = 32 };

/* In a copy of the model whose inputs take any number of examples. */
static Status bind_whole(Feeds *feeds, const Model *model, const gopt_inputs *data, Arena *arena, Error *err)
{
    Model *loose;
    TRY(model_clone(&loose, model, err));
    model_release_with(loose, arena);
    EACH (input, loose->main->inputs)
        node_result(*input, 0)->fact.type.dims[0] = DIM_UNKNOWN;
    return inputs_bind(feeds, data, loose, NULL, 0, arena, err);
}

static Status count_examples(Batches *batches, const Model *model, const Feeds *feeds, Error *err)
{
    const Feed *first = NULL;
    EACH (feed, feeds->all) {
        const Type *type = &feed->tensor->type;
        const Type *declared = &node_result(model->main->inputs.at[input_index(feed->input)], 0)->fact.type;
        if (type->rank == 0)
            continue;
        first = first ? first : feed;
        batches->examples = first->tensor->type.dims[0];
        if (type->dims[0] != batches->examples)
            return FAIL(err, GOPT_USAGE, "input '%s' has %" PRId64 " examples, but '%s' has %" PRId64,
                        input_name(first->input), batches->examples, input_name(feed->input), type->dims[0]);
        if (declared->rank < 1 || !dim_is_number(declared->dims[0]))
            continue;
        batches->size = batches->size ? batches->size : declared->dims[0];
        if (batches->size != declared->dims[0])
            return FAIL(err, GOPT_USAGE, "%s: input '%s' takes batches of %" PRId64 ", not of %" PRId64,
                        model->path, input_name(feed->input), declared->dims[0], batches->size);
    }
    if (first && batches->examples == 0)
        return FAIL(err, GOPT_USAGE, "input '%s' has no examples", input_name(first->input));
    return GOPT_OK;
}

Status batches_open(Batches *batches, const Model *model, const gopt_inputs *data,
                    const gopt_train_options *options, Arena *arena, Error *err)
{
    Feeds feeds;
    *batches = (Batches){.size = options->batch_size, .seed = options->seed, .epoch = -1};
    TRY(bind_whole(&feeds, model, data, arena, err));
    TRY(count_examples(batches, model, &feeds, err));
    if (!batches->size)
        batches->size = batches->examples < USUAL_BATCH ? batches->examples : USUAL_BATCH;
    batches->order = NEW_ARRAY(arena, int64_t, batches->examples);
    EACH (feed, feeds.all) {
        Type type = feed->tensor->type;
        type.dims[0] = batches->size;
        if (type_bytes(&type) < 0)
            return FAIL(err, GOPT_USAGE, "a batch of %" PRId64 " is too large", batches->size);
        PUSH(arena, batches->sources,
             (Source){input_name(feed->input), feed->tensor, type.rank ? tensor_new(arena, type) : NULL});
    }
    return GOPT_OK;
}

static void shuffle(Batches *batches, int64_t epoch)
{
    uint64_t state = batches->seed;
    state = random_next(&state) ^ (uint64_t)epoch;
    for (int64_t i = 0; i < batches->examples; i++) {
        int64_t other = (int64_t)(random_next(&state) % (uint64_t)(i + 1));
        batches->order[i] = batches->order[other];
        batches->order[other] = i;
    }
    batches->epoch = epoch;
}

/* The epochs follow each other without a gap, so every batch is full. */
void batches_fill(Batches *batches, int64_t steps_before)
{
    for (int64_t row = 0; batches->examples > 0 && row < batches->size; row++) {
        uint64_t taken = (uint64_t)steps_before * batches->size + row;
        if ((int64_t)(taken / batches->examples) != batches->epoch)
            shuffle(batches, (int64_t)(taken / batches->examples));
        int64_t example = batches->order[taken % batches->examples];
        EACH (source, batches->sources) {
            size_t bytes = source->batch ? tensor_bytes(source->batch) / batches->size : 0;
            if (bytes)
                memcpy((char *)source->batch->data + row * bytes,
                       (const char *)source->all->data + example * bytes, bytes);
        }
    }
}
