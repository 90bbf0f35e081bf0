/* A node's work on the device, worked out from shapes alone. Planning touches no device and knows no address.
 */
#ifndef EXECUTOR_CUDA_PLANNER_PROGRAM_H
#define EXECUTOR_CUDA_PLANNER_PROGRAM_H

#include "executor/cuda/device.h"
#include "executor/kernel.h"

typedef struct {
    enum { NOWHERE, IN_OPERAND, IN_RESULT, IN_TEMPORARY } kind;
    int index;
} Place;

/* Memory that a program has to itself. */
typedef struct {
    int64_t bytes;
    const void *table; /* what it is to hold, if the planner made that */
    int repacks;       /* the operand of which it is another form, and so lasts if that does; or NO_SLOT */
} Temporary;

typedef enum { WORK_KERNEL, WORK_PRODUCT, WORK_CONVOLUTION, WORK_UPLOAD, WORK_DOWNLOAD } WorkKind;

typedef struct {
    WorkKind kind;
    union {
        KernelJob kernel;
        MatrixProduct product;
        Engines *engines; /* it runs the first */
        int64_t bytes;
    };
} Work;

Work blank_work(WorkKind kind); /* all its bytes are set, so that equal work compares equal */

typedef struct {
    Work work;
    Place places[MAX_ADDRESSES];
} Command;

typedef struct {
    LIST(Command) commands; /* none if the node is left to the CPU */
    LIST(Temporary) temporaries;
} Program;

typedef struct {
    Precision precision;
    Status (*find_engines)(void *context, const Convolution *convolution, Engines **out, Error *err);
    void *context;
} PlanOptions;

/* Whether a program reads that operand on the device. The planner reads the others, on the host. */
bool is_device_operand(const Node *node, int slot);
Status plan_program(Program *out, const Call *call, const PlanOptions *options, Arena *arena);

#endif
