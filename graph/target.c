#include "graph/target.h"

#include <string.h>

static const Target anywhere = {"any runtime", TAKES_BOTH, TAKES_BOTH, .forms = WHOLE_LAYERS};

#define ONNX_LATE_OPS                                                                                        \
    {                                                                                                        \
        {OP_RESIZE, 11}, {OP_DEPTH_TO_SPACE, 11}, {OP_HARD_SWISH, 14}, {OP_LAYER_NORM, 17}, {OP_GELU, 20},   \
            {OP_RMS_NORM, 23}, {OP_ATTENTION, 23}, {OP_GROUP_NORM, NEVER}, {OP_MISH, NEVER},                 \
        {                                                                                                    \
            OP_SWISH, NEVER                                                                                  \
        }                                                                                                    \
    }

static const Target onnx = {"ONNX",
                            TAKES_NCHW,
                            TAKES_NCHW,
                            .forms = WHOLE_LAYERS | PREFERS_BATCH_NORM,
                            .late_ops = ONNX_LATE_OPS,
                            .respelled = true};

/* It has a DepthToSpace, but not for every order of the channels. */
#define TENSORFLOW_LACKS                                                                                     \
    {                                                                                                        \
        {OP_RESIZE, NEVER}, {OP_DEPTH_TO_SPACE, NEVER}, {OP_HARD_SIGMOID, NEVER}, {OP_HARD_SWISH, NEVER},    \
            {OP_LAYER_NORM, NEVER}, {OP_GELU, NEVER}, {OP_RMS_NORM, NEVER}, {OP_ATTENTION, NEVER},           \
            {OP_GROUP_NORM, NEVER}, {OP_INSTANCE_NORM, NEVER}, {OP_MISH, NEVER},                             \
        {                                                                                                    \
            OP_SWISH, NEVER                                                                                  \
        }                                                                                                    \
    }

static const Target tensorflow_cpu = {"TensorFlow's CPU",
                                      TAKES_NHWC,
                                      TAKES_NHWC,
                                      {{OP_BIAS_ADD, TAKES_BOTH}, {OP_BIAS_ADD_GRAD, TAKES_BOTH}},
                                      .late_ops = TENSORFLOW_LACKS};

static const Target tensorflow = {"TensorFlow",
                                  TAKES_BOTH,
                                  TAKES_BOTH,
                                  {{OP_LRN, TAKES_NHWC}, {OP_RESIZE_IMAGE, TAKES_NHWC}},
                                  &tensorflow_cpu,
                                  .forms = HAS_BIAS_ADD | PREFERS_ROWS,
                                  .late_ops = TENSORFLOW_LACKS};

const Target *target_of_format(Format format)
{
    return format == FORMAT_ONNX ? &onnx : format == FORMAT_TENSORFLOW ? &tensorflow : &anywhere;
}

/* A device is spelled "/job:a/device:CPU:0", "/cpu:0" or "CPU:0"; a job may have any name. */
bool node_is_on(const Node *node, const char *device_type)
{
    size_t length = strlen(device_type);
    for (const char *part = node->device; *part; part += strcspn(part, "/"), part += *part == '/') {
        const char *type = strncmp(part, "device:", 7) == 0 ? part + 7 : part;
        if (strncasecmp(type, device_type, length) == 0 && strchr(":/", type[length]))
            return true;
    }
    return false;
}

const OpTerms *target_terms(const Target *target, const Node *node)
{
    if (target->on_cpu && node_is_on(node, "CPU"))
        return NULL;
    const OpTerms *found = NULL;
    EACH (terms, target->terms)
        if (terms->layouts && (terms->op ? strcmp(terms->op, node_kind(node)) == 0 : !found || !found->op))
            found = terms;
    return found;
}

Layouts target_layouts(const Target *target, const Node *node)
{
    const OpTerms *terms = target_terms(target, node);
    if (terms || node->op == OP_OPAQUE)
        return terms ? terms->layouts : TAKES_BOTH;
    if (target->on_cpu && node_is_on(node, "CPU"))
        target = target->on_cpu;
    for (const struct LayoutException *exception = target->exceptions; exception->layouts; exception++)
        if (exception->op == node->op)
            return exception->layouts;
    return op_is(node->op, CONVOLVES) ? target->convolutions : target->others;
}

bool target_has_op(const Target *target, const Model *model, Op op)
{
    EACH (terms, target->terms)
        if (!terms->layouts && strcmp(terms->op, op_info(op)->name) == 0)
            return false;
    for (const struct LateOp *late = target->late_ops; late->opset; late++)
        if (late->op == op)
            return model->opset >= late->opset;
    return true;
}
