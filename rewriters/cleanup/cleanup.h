/* The clean-up pass. docs/cleanup.md says what it does. */
#ifndef REWRITERS_CLEANUP_CLEANUP_H
#define REWRITERS_CLEANUP_CLEANUP_H

#include "rewriters/pass.h"

Status cleanup_pass(PassRun *run);

#endif
