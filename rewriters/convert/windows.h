/* What the expansions of convolutions, pools and their gradients share. */
#ifndef REWRITERS_CONVERT_WINDOWS_H
#define REWRITERS_CONVERT_WINDOWS_H

#include "rewriters/convert/expansions.h"

/* False, with a reason, unless the root's window, steps, channels and groups are known. */
bool resolve_window(Rewriter *rewriter, Window *window);

int first_spatial_axis(const Window *window);
int64_t window_extent(const WindowAxis *axis);
bool is_dilated(const Window *window);
bool is_strided(const Window *window);
bool has_known_pads(const Window *window);
bool has_pads(const Window *window);
bool pads_as_same(const Window *window); /* its pads are those of TensorFlow's SAME */

void set_pads(Node *node, const Window *window); /* explicit ones */
void set_automatic_padding(Node *node, bool same);
Value *emit_window_pads(Rewriter *rewriter, Value *x, const Window *window, Value *value);

/* Gives a channels-last root with one spatial axis a second one, of size 1. */
Verdict lift_to_image(Rewriter *rewriter);

Value *emit_filter(Rewriter *rewriter, Value *w, const Window *window, FilterLayout layout);

/* Ones in the shape of one channel of one image. */
Value *emit_plane_of_ones(Rewriter *rewriter, const Window *window, Value *const *sizes, DType dtype);

#endif
