/* Passes that are wrong on purpose. Each spoils the first node that fits, if there is one. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H

#include "rewriters/pass.h"

Status plant_wrong_axis(PassRun *run);
Status plant_dropped_bias(PassRun *run);
Status plant_swapped_operands(PassRun *run);

/* Whether the model has a node that the pass would spoil. */
bool fault_fits(Status (*plant)(PassRun *run), const Model *model, Arena *scratch);

#endif
