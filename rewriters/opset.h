#ifndef REWRITERS_OPSET_H
#define REWRITERS_OPSET_H

#include "rewriters/pass.h"

/* Raises an ONNX model to the opset in the options, if they name one. */
Status opset_pass(PassRun *run);

#endif
