/* The pass that writes ops in the form that the target runs best. */
#ifndef REWRITERS_FUSION_SPELL_H
#define REWRITERS_FUSION_SPELL_H

#include "rewriters/rules/rules.h"

Status spell_pass(PassRun *run);
Status spell_images(PassRun *run); /* a part of it */

#define ROOT2 "1.4142135623730951"
#define ROOT_2_OVER_PI "0.7978845608028654"

/* tanh(softplus(x)) is n / (n + 2), which from 20 on is 1 in f32. */
#define MISH_BY_EXP "Mul(x, Div(n=Mul(e=Exp(Clip(x, _, 20)), Add(e, 2)), Add(n, 2)))"

/* Builds a pattern without choices. Its names are those of `names`, and its numbers have the type of the
 * first. A mean keeps its axes, and a HardSigmoid is that of HardSwish. */
Value *emit_formula(Rewriter *rewriter, const char *formula, Match *names);

#endif
