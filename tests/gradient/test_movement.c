/* The gradients of the ops that move elements, against finite differences. */
#include "support/gradients.h"

/* clang-format off */
TEST(reshapes_and_parts)
{
    CHECK_GRADIENTS(
        {IN_BOTH, "x[2?,3,2]", "y = Transpose(x, [1,2,0])"},
        {IN_ONNX, "x[2,3]", "y = Transpose(x)"},
        {IN_TENSORFLOW, "x[2,3,2] p:i32[3]{2,0,1}", "y = Transpose(x, p)"},
        {IN_BOTH, "x[2?,3,2]", "y = Reshape(x, [-1,4])"},
        {IN_ONNX, "x[2?,3?,2]", "y = Flatten(x, 2)"},
        {IN_BOTH, "x[2?,1,3]", "s = Squeeze(x, [1]); y = Unsqueeze(s, [0])"},
        {IN_BOTH, "x[2?,3,1]", "y = Tile(x, [2,1,3])"},
        {IN_BOTH, "x[2,3] n:i64[2]{1,2}", "y = Tile(x, n)"},
        {IN_BOTH, "a[2,1?] b[2,3?]", "y = Concat(a, b, a, -1)"},
        {IN_TENSORFLOW, "a[2,1] b[2,3] axis:i32[]{-1}", "y = Concat(a, b, axis)"},
        {IN_TENSORFLOW, "a[2?,3] b[2?,3]", "y = Stack(a, b, a, 1)"},
        {IN_BOTH, "x[2?,6]", "a, b, c = Split(x, 1, [2,2,2]); y = Mul(a, c)"},
        {IN_BOTH, "x[2?,6]", "a, y = Split(x, 1)"},
        {IN_TENSORFLOW, "x[3,2?]", "a, b, c = Unstack(x, 0); y = Mul(b, c)"},
        {IN_TENSORFLOW, "x[2,3]", "y = Reverse(x, [1])"},
        {IN_TENSORFLOW, "x[2,3]", "y = Roll(x, [1], [1])"},
        {IN_BOTH, "x[2,3]", "y = ReverseSequence(x, [2,3]) batch_axis=0 time_axis=1"},
        {IN_ONNX, "x[3,3]", "y = Trilu(x, 1) upper=1"},
        {IN_TENSORFLOW, "x[3,3]", "y = BandPart(x, 1, 0)"});
}

TEST(pads_and_slices)
{
    CHECK_GRADIENTS(
        {IN_BOTH, "x[2?,3] v[]", "y = Pad(x, [1,0,2,1], v)"},
        {IN_ONNX, "x[2,4]", "y = Pad(x, [-1,2], _, [1])"},
        {IN_ONNX, "x[2,3] p:i64[4]{1,0,2,1}", "y = Pad(x, p)"},
        {IN_TENSORFLOW, "x[2,3] p:i64[2,2]{1,0,2,1}", "y = Pad(x, p)"},
        {IN_BOTH, "x[3?,4]", "y = Pad(x, [1,2,2,1]) mode=reflect"},
        {IN_TENSORFLOW, "x[3,4]", "y = Pad(x, [1,2,2,1]) mode=symmetric"},
        {IN_ONNX, "x[3,2]", "y = Pad(x, [1,3,0,1]) mode=edge"},
        {IN_ONNX, "x[3,2]", "y = Pad(x, [1,1,0,2]) mode=wrap"},
        {IN_ONNX, "x[3,4]", "y = CenterCropPad(x, [5,2])"},
        {IN_ONNX, "x[2?,5,4]", "y = Slice(x, [-4,1], [3,100], [1,-1])"},
        {IN_ONNX, "x[5?,4]", "y = Slice(x, [1], [-1])"},
        {IN_ONNX, "x[5,4]", "y = Slice(x, [4,0], [0,4], [0,1], [-2,3])"},
        {IN_ONNX, "x[5,4] s:i64[1]{2}", "y = Slice(x, s, [4])"},
        {IN_TENSORFLOW, "x[3?,4]", "y = Crop(x, [1,1], [-1,2])"},
        {IN_TENSORFLOW, "x[3,4] s:i32[2]{2,2}", "y = Crop(x, [1,1], s)"},
        {IN_TENSORFLOW, "x[3?,4,2]", "y = StridedSlice(x, [1,3], [2,0], [1,-2]) shrink_axis_mask=1"});
}

TEST(blocks)
{
    CHECK_GRADIENTS(
        {IN_ONNX, "x[1?,8,2?,1]", "y = DepthToSpace(x) block=2"},
        {IN_ONNX, "x[1?,8,2?,1]", "y = DepthToSpace(x) block=2 depth_first=1"},
        {IN_BOTH, "x[1?,2,4,2]", "y = SpaceToDepth(x) block=2"},
        {IN_TENSORFLOW, "x[1,2,1,8]", "y = DepthToSpace(x) block=2 layout=nhwc"},
        {IN_TENSORFLOW, "x[1?,3,4,2]", "y = SpaceToBatch(x, [2,2], i64[2,2]{1,0,0,2})"},
        {IN_TENSORFLOW, "x[4?,2,2,2]", "y = BatchToSpace(x, [2,2], i64[2,2]{1,0,0,2})"});
}

TEST(repeated_indices_accumulate)
{
    CHECK_GRADIENTS(
        {IN_BOTH, "x[4?,3] i:i64[2,3]{1,3,1,0,1,3}", "y = Gather(x, i, 0)"},
        {IN_ONNX, "x[4,3] i:i32[3]{-1,3,-4}", "y = Gather(x, i, 0)"},
        {IN_BOTH, "x[2?,4,2] i:i64[3]{1,3,1}", "y = Gather(x, i, 1)"},
        {IN_BOTH, "x[2,4]", "y = Gather(x, 2, -1)"},
        {IN_TENSORFLOW, "x[2,4] i:i32[2,3]{1,1,0,3,2,3}", "y = Gather(x, i, 1) batch_dims=1"},
        {IN_ONNX, "x[2?,3] i:i64[2,4]{0,0,2,-1,1,1,1,0}", "y = GatherElements(x, i, 1)"},
        {IN_BOTH, "x[2?,3,2] i:i64[3,2]{0,1,1,2,0,1}", "y = GatherND(x, i)"},
        {IN_ONNX, "x[3,2] c:bool[3]{true,false,true}", "y = Compress(x, c, 0)"},
        {IN_BOTH, "x[4,2] u[2?,2] i:i64[2,1]{3,1}", "y = ScatterND(x, i, u)"},
        {IN_BOTH, "x[4,2] u[3,2] i:i64[3,1]{3,1,3}", "y = ScatterND(x, i, u) reduction=add"},
        {IN_TENSORFLOW, "x[4,2] u[2,2] i:i64[2,1]{3,3}", "y = ScatterND(x, i, u) reduction=sub"},
        {IN_ONNX, "x[2,3] u[2,1] i:i64[2,1]{2,0}", "y = ScatterElements(x, i, u, 1)"},
        {IN_TENSORFLOW, "u[3] i:i64[3,1]{3,1,3}", "y = ScatterIntoZeros([4], i, u)"},
        {IN_TENSORFLOW, "x[4,2] i:i32[4]{1,-1,1,0}", "y = SegmentSum(x, i, 3)"});
}
/* clang-format on */

RUN_TESTS(cmocka_unit_test(reshapes_and_parts), cmocka_unit_test(pads_and_slices), cmocka_unit_test(blocks),
          cmocka_unit_test(repeated_indices_accumulate))
