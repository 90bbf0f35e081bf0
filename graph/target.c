#include "graph/target.h"

#include <string.h>

static const Target anywhere = {"any runtime", TAKES_BOTH, TAKES_BOTH, .forms = WHOLE_LAYERS};

static const Target onnx = {"ONNX", TAKES_NCHW, TAKES_NCHW, .forms = WHOLE_LAYERS | PREFERS_BATCH_NORM};

static const Target tensorflow_cpu = {
    "TensorFlow's CPU", TAKES_NHWC, TAKES_NHWC, {{OP_BIAS_ADD, TAKES_BOTH}, {OP_BIAS_ADD_GRAD, TAKES_BOTH}}};

static const Target tensorflow = {"TensorFlow",    TAKES_BOTH,
                                  TAKES_BOTH,      {{OP_LRN, TAKES_NHWC}, {OP_RESIZE_IMAGE, TAKES_NHWC}},
                                  &tensorflow_cpu, .forms = HAS_BIAS_ADD};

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

Layouts target_layouts(const Target *target, const Node *node)
{
    if (target->on_cpu && node_is_on(node, "CPU"))
        target = target->on_cpu;
    for (const struct LayoutException *exception = target->exceptions; exception->layouts; exception++)
        if (exception->op == node->op)
            return exception->layouts;
    return op_is(node->op, CONVOLVES) ? target->convolutions : target->others;
}
