/* Convolutions and pools on oneDNN. */
#ifndef EXECUTOR_CPU_DNN_WINDOWS_H
#define EXECUTOR_CPU_DNN_WINDOWS_H

#include "executor/cpu/isa.h"

CpuKernel dnn_conv, dnn_conv_filter_grad, dnn_pool;
CpuKernel dnn_conv_transpose; /* leaves out the bias */

#endif
