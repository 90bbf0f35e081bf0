/* The fast back end for float32: oneDNN and threaded vector loops. */
#ifndef EXECUTOR_CPU_CPU_H
#define EXECUTOR_CPU_CPU_H

#include "executor/backend.h"

extern const Backend cpu_backend;
extern const Backend cpu_bf16_backend; /* the factors of its products are rounded to bfloat16 */

#endif
