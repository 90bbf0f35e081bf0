#ifndef REWRITERS_LAYOUT_LAYOUT_H
#define REWRITERS_LAYOUT_LAYOUT_H

#include "rewriters/pass.h"

/* Chooses the order of every tensor's axes; docs/layout.md tells how. */
Status layout_pass(PassRun *run);

#endif
