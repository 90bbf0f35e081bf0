/* graphopt's C API. docs/library.md shows it at work.
 *
 * A leading `out` parameter is the caller's to free, and is NULL after a failure; every other pointer is
 * lent. Option structs start with their own size, so that they can grow: write `{.size = sizeof options}`,
 * and pass NULL for all defaults. Structs that the library hands out may grow at their end. */
#ifndef GRAPHOPT_GRAPHOPT_H
#define GRAPHOPT_GRAPHOPT_H

/* These are in libgraphopt-core as well as in libgraphopt. */
#include "graphopt/build.h"
#include "graphopt/gradient.h"
#include "graphopt/hosted.h"
#include "graphopt/inputs.h"
#include "graphopt/model.h"
#include "graphopt/node.h"
#include "graphopt/optimize.h"
#include "graphopt/parameters.h"
#include "graphopt/registry.h"
#include "graphopt/target.h"

/* These need libgraphopt. */
#include "graphopt/costs.h"
#include "graphopt/debug.h"
#include "graphopt/profile.h"
#include "graphopt/run.h"
#include "graphopt/session.h"
#include "graphopt/train.h"
#include "graphopt/verify.h"

#endif
