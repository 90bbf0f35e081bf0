/* Convolutions and their two gradients, brought to the forms that cuDNN has precompiled engines for. */
#include "executor/cuda/planner/planner.h"
#include "graph/shapes/window.h"

/* The three tensors of the forward op. The direction says which of them is made. */
typedef struct {
    Planner *planner;
    Window window;
    Convolution convolution;
    Element element;
    bool pads_itself; /* cuDNN is given an input that has its padding in it */
} Layer;

static const Array none;

static int64_t reach_of(const WindowAxis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* Padding both sides alike gives the same stops. */
static bool pads_evenly(const WindowAxis *axis)
{
    int64_t room = axis->input + 2 * axis->before - reach_of(axis);
    return axis->before >= 0 && room >= 0 && room / axis->stride + 1 == axis->output;
}

static int64_t padded_size(const WindowAxis *axis)
{
    return (axis->output - 1) * axis->stride + reach_of(axis);
}

/* One spatial axis becomes two, of which the first has size 1. */
static void describe(Layer *layer, Direction direction)
{
    Planner *planner = layer->planner;
    const Window *window = &layer->window;
    Convolution *convolution = &layer->convolution;
    int added = window->spatial == 1;
    *convolution = (Convolution){
        direction,        planner->options->precision, window->channels_last,   window->spatial + added,
        window->batch,    window->input_channels,      window->output_channels, window->groups,
        {{1, 1, 1, 1, 1}}};
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        bool even = pads_evenly(axis);
        layer->pads_itself |= !even;
        convolution->axis[i + added] =
            (struct ConvolutionAxis){narrow(planner, even ? axis->input : padded_size(axis)),
                                     axis->output,
                                     axis->kernel,
                                     narrow(planner, axis->stride),
                                     narrow(planner, axis->dilation),
                                     even ? narrow(planner, axis->before) : 0};
    }
}

static int image_axis(const Window *window, int spatial)
{
    return spatial + (window->channels_last ? 1 : 2);
}

/* Pads an input, or takes the padding off its gradient. */
static Array shift_image(const Layer *layer, Array to, Array from, bool pads)
{
    Resampling resampling = {0};
    for (int i = 0; i < layer->window.spatial; i++) {
        const WindowAxis *axis = &layer->window.axis[i];
        if (pads_evenly(axis))
            continue;
        int at = image_axis(&layer->window, i);
        int64_t size = pads ? padded_size(axis) : axis->input;
        Taps *taps = new_taps(layer->planner, &resampling, at, size);
        for (int64_t j = 0; j < size; j++) {
            int64_t source = pads ? j - axis->before : j + axis->before;
            taps[j].low = taps[j].high = source >= 0 && source < from.type.dims[at] ? (int32_t)source : -1;
        }
    }
    return add_resampling(layer->planner, to, from, &resampling);
}

static Array converted(Planner *planner, Array array, Element element, Perm order)
{
    if (array.element == element && !perm_moves_data(order, &array.type))
        return array;
    Array other = temporary_array(planner, element, type_permuted(&array.type, order));
    add_copy(planner, other, view_whole(&other.type), array, view_permuted(&array.type, order));
    return other;
}

static Array image_as(Planner *planner, Array image, Element element)
{
    return converted(planner, image, element, perm_identity(image.type.rank));
}

static Array input_factor(const Layer *layer, int slot)
{
    return image_as(layer->planner, shift_image(layer, none, operand_array(layer->planner, slot), true),
                    layer->element);
}

/* The filter's shape with an axis for inputs and one for outputs, and how cuDNN orders those axes. */
static Type filter_type(const Window *window, Perm *order)
{
    int rank = window->spatial + 2, first = window->filter == FILTER_OIHW ? 2 : 0;
    int outputs = first ? 0 : rank - 1, inputs = first ? 1 : rank - 2;
    Type type = type_ranked(DT_F32, rank);
    type.dims[outputs] = window->output_channels;
    type.dims[inputs] = window->input_channels / window->groups;
    *order = (Perm){rank, {outputs}};
    order->axis[window->channels_last ? rank - 1 : 1] = inputs;
    for (int i = 0; i < window->spatial; i++) {
        type.dims[first + i] = window->axis[i].kernel;
        order->axis[image_axis(window, i)] = first + i;
    }
    return type;
}

static Array filter_factor(const Layer *layer)
{
    Planner *planner = layer->planner;
    Perm order;
    Type type = filter_type(&layer->window, &order);
    Array filter = converted(planner, reshaped(operand_array(planner, 1), type), layer->element, order);
    if (filter.place.kind == IN_TEMPORARY)
        planner->program->temporaries.at[filter.place.index].repacks = 1;
    return filter;
}

/* NULL if cuDNN has no engine for it. */
static Engines *engines_for(Planner *planner, const Convolution *convolution)
{
    const PlanOptions *options = planner->options;
    Engines *engines = NULL;
    if (planner->status == GOPT_OK && !planner->declined)
        planner->status = options->find_engines(options->context, convolution, &engines, planner->call->err);
    return engines && engines->count > 0 ? engines : NULL;
}

static Command *add_convolution(Planner *planner, Engines *engines, Array to, Array first, Array second)
{
    int64_t bytes = 0;
    for (int i = 0; engines && i < engines->count; i++)
        bytes = engines->at[i].workspace_bytes > bytes ? engines->at[i].workspace_bytes : bytes;
    Array workspace = bytes ? temporary_array(planner, ELEMENT_BOOL, TYPE_OF(DT_BOOL, bytes)) : none;
    Work work = blank_work(WORK_CONVOLUTION);
    work.engines = engines;
    planner->declined |= !engines;
    Command *command = add_command(planner, &work, to, first, second);
    command->places[CONVOLUTION_WORKSPACE] = workspace.place;
    return command;
}

/* The result itself, if cuDNN can write that. */
static Array destination(const Layer *layer, Type type, bool is_in_order)
{
    Array y = result_array(layer->planner, 0);
    bool direct = is_in_order && layer->element == ELEMENT_F32 && type_count(&type) == type_count(&y.type);
    return direct ? y : temporary_array(layer->planner, layer->element, type);
}

/* cuDNN's precompiled engines fuse Relu(y + residual + bias), with or without the residual and the Relu.
 * Other forms need engines that it compiles at run time, so our own kernel does those. */
static bool fuse_epilogue(const Layer *layer, Array x, Array filter, const Type *output)
{
    Planner *planner = layer->planner;
    Epilogue epilogue = epilogue_of(planner->node);
    Array y = result_array(planner, 0), bias = operand_array(planner, BIAS_SLOT),
          residual = operand_array(planner, epilogue.residual_slot);
    Convolution fused = layer->convolution;
    fused.fused = true;
    fused.has_residual = is_present(residual);
    fused.has_relu = epilogue.activation.op == OP_RELU;
    if (!is_present(bias) || (!fused.has_relu && epilogue.activation.op != OP_IDENTITY) ||
        layer->element != ELEMENT_F32)
        return false;
    if (fused.has_residual && (epilogue.residual_last || type_count(&y.type) != type_count(output) ||
                               type_count(&residual.type) != type_count(output)))
        return false;
    Engines *engines = engines_for(planner, &fused);
    if (!engines)
        return false;
    Command *command = add_convolution(planner, engines, y, x, filter);
    command->places[CONVOLUTION_BIAS] = bias.place;
    command->places[CONVOLUTION_RESIDUAL] = residual.place;
    return true;
}

static void plan_forward(const Layer *layer)
{
    Planner *planner = layer->planner;
    Array x = input_factor(layer, 0), filter = filter_factor(layer);
    Type output = window_output_type(&layer->window, DT_F32);
    if (fuse_epilogue(layer, x, filter, &output))
        return;
    Array made = destination(layer, output, true);
    add_convolution(planner, engines_for(planner, &layer->convolution), made, x, filter);
    add_epilogue(planner, made, along_channels(planner, operand_array(planner, BIAS_SLOT), &output));
}

static void plan_to_input(const Layer *layer)
{
    Planner *planner = layer->planner;
    const Window *window = &layer->window;
    Array dy = image_as(planner, operand_array(planner, 0), layer->element), filter = filter_factor(layer);
    Type input = window_input_type(window, DT_F32), padded = input;
    for (int i = 0; i < window->spatial; i++)
        padded.dims[image_axis(window, i)] = layer->convolution.axis[i + (window->spatial == 1)].input;
    Array made = destination(layer, padded, !layer->pads_itself);
    add_convolution(planner, engines_for(planner, &layer->convolution), made, filter, dy);
    if (layer->pads_itself)
        made = shift_image(layer, none, image_as(planner, made, ELEMENT_F32), false);
    add_epilogue(planner, made, along_channels(planner, operand_array(planner, BIAS_SLOT), &input));
}

static void plan_to_filter(const Layer *layer)
{
    Planner *planner = layer->planner;
    Array x = input_factor(layer, 0), dy = image_as(planner, operand_array(planner, 2), layer->element);
    Perm order;
    Type type = filter_type(&layer->window, &order);
    Array made = destination(layer, type_permuted(&type, order), !perm_moves_data(order, &type));
    add_convolution(planner, engines_for(planner, &layer->convolution), made, x, dy);
    if (made.place.kind != IN_RESULT)
        add_copy(planner, result_array(planner, 0), view_whole(&type), made,
                 view_permuted(&made.type, perm_inverse(order)));
}

void plan_convolution(Planner *planner)
{
    Node plain = unfused(planner->node);
    Precision precision = planner->options->precision;
    Layer layer = {planner, window_of(&plain, planner->call->in),
                   .element = precision == PRECISION_FP16   ? ELEMENT_F16
                              : precision == PRECISION_BF16 ? ELEMENT_BF16
                                                            : ELEMENT_F32};
    describe(&layer, plain.op == OP_CONV             ? CONVOLVE_FORWARD
                     : plain.op == OP_CONV_TRANSPOSE ? CONVOLVE_TO_INPUT
                                                     : CONVOLVE_TO_FILTER);
    if (planner->declined)
        return;
    switch (layer.convolution.direction) {
    case CONVOLVE_FORWARD: plan_forward(&layer); break;
    case CONVOLVE_TO_INPUT: plan_to_input(&layer); break;
    case CONVOLVE_TO_FILTER: plan_to_filter(&layer); break;
    }
}
