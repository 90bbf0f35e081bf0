/* The gradients of the ops on images, against finite differences. */
#include "support/gradients.h"

#define LAST "layout=nhwc filter=hwio groups=0 "

/* clang-format off */
TEST(convolutions)
{
    CHECK_GRADIENTS(
        {IN_ONNX, "x[2?,2,5?,4?] w[3,2,3,2] b[3]", "y = Conv(x, w, b) pads=[1,0,2,1]"},
        {IN_ONNX, "x[2?,2,6?,5?] w[2,2,3,2]", "y = Conv(x, w) strides=[2,3] dilations=[1,2] pads=[1,0,0,1]"},
        {IN_ONNX, "x[2?,4,4?,3] w[6,2,2,2] b[6]", "y = Conv(x, w, b) groups=2 strides=[2,1]"},
        {IN_ONNX, "x[1?,2,6,4] w[2,1,3,1]", "y = Conv(x, w) groups=2 strides=[2,2] padding=same_lower"},
        {IN_ONNX, "x[2,2,7?] w[2,2,3]", "y = Conv(x, w) strides=[3]"},
        {IN_ONNX, "x[1,2,3,4?,3] w[2,2,2,2,2] b[2]", "y = Conv(x, w, b) strides=[1,2,1] pads=[0,1,0,1,0,0]"},
        {IN_TENSORFLOW, "x[2?,5?,4?,2] w[3,2,2,3] b[3]",
         "c = Conv(x, w) " LAST "strides=[2,1] padding=same_upper; y = BiasAdd(c, b)"},
        {IN_TENSORFLOW, "x[1,2,4,4] w[2,2,2,3] b[3]",
         "c = Conv(x, w) filter=hwio groups=0 dilations=[2,1]; y = BiasAdd(c, b) layout=nchw"},
        {IN_TENSORFLOW, "x[1?,4,4,2] w[2,2,2,2]", "y = Conv(x, w) layout=nhwc filter=hwcm padding=same_upper"},
        {IN_TENSORFLOW, "x[1?,3,3,4] w[2,2,2,4]", "y = Conv(x, w) " LAST},
        {IN_TENSORFLOW, "x[1?,3?,3,2] w[2,2,1,4]", "y = Conv(x, w) " LAST "strides=[2,2] padding=same_upper"},
        {IN_TENSORFLOW, "x[1,3,3,2] w[2,2,1,2]", "y = Conv(x, w) " LAST "strides=[1,2]"},
        {IN_TENSORFLOW, "x[2?,5?,4,2] w[2,2,2,3]", "y = Conv(x, w) " LAST "dilations=[3,1] padding=same_upper"},
        {IN_TENSORFLOW, "x[1,5,5,2] w[2,3,2,1]", "y = Conv(x, w) " LAST "dilations=[2,2]"},
        {IN_TENSORFLOW, "x[1?,3,3,3,2] w[2,2,2,2,2]", "y = Conv(x, w) " LAST "strides=[1,2,1] padding=same_upper"});
}

TEST(transposed_convolutions)
{
    CHECK_GRADIENTS(
        {IN_ONNX, "x[2?,2,3?,2?] w[2,3,3,2] b[3]",
         "y = ConvTranspose(x, w, b) strides=[2,2] pads=[1,0,1,0] output_padding=[1,0]"},
        {IN_ONNX, "x[1?,4,2,3] w[4,1,2,2]", "y = ConvTranspose(x, w) groups=2 dilations=[2,1] strides=[1,2]"},
        {IN_ONNX, "x[1,2,3?] w[2,2,2]", "y = ConvTranspose(x, w) dilations=[3] output_padding=[2] pads=[0,1]"},
        {IN_ONNX, "x[1,2,3,3] w[2,2,3,3]", "y = ConvTranspose(x, w) strides=[2,2] padding=same_upper"},
        {IN_ONNX, "x[1,2,3,3] w[2,2,3,3]", "y = ConvTranspose(x, w) strides=[2,2] output_size=[6,8]"},
        {IN_ONNX, "x[1,2,2,2,2] w[2,2,2,2,2] b[2]", "y = ConvTranspose(x, w, b) strides=[2,1,2]"},
        {IN_TENSORFLOW, "x[1,3,2,3] w[3,3,2,3]",
         "y = ConvTranspose(x, w, _, [1,5,4,2]) " LAST "strides=[2,2] padding=same_upper"});
}

TEST(pools)
{
    CHECK_GRADIENTS(
        {IN_ONNX, "x[2?,2,5?,4?]", "y = MaxPool(x, [1,1,3,2], [1,1,2,1]) pads=[1,0,1,1]"},
        {IN_ONNX, "x[1,2,6?,5]", "y = MaxPool(x, [1,1,3,2], [1,1,2,2]) ceil_mode=1"},
        {IN_ONNX, "x[1,2,7]", "y = MaxPool(x, [1,1,2], [1,1,1]) dilations=[2]"},
        {IN_ONNX, "x[1,1,4,3,3]", "y = MaxPool(x, [1,1,2,2,2], [1,1,2,1,1])"},
        {IN_TENSORFLOW, "x[2?,5?,4,2]", "y = MaxPool(x, [1,3,2,1], [1,2,2,1]) layout=nhwc padding=same_upper"},
        {IN_TENSORFLOW, "x[1,3,3,3,2]", "y = MaxPool(x, [1,2,2,2,1], [1,1,1,1,1]) layout=nhwc"},
        {IN_ONNX, "x[2?,2,5?,4?]", "y = AvgPool(x, [1,1,2,2], [1,1,2,2])"},
        {IN_ONNX, "x[2?,2,5?,4?]", "y = AvgPool(x, [1,1,3,2], [1,1,2,1]) pads=[1,0,1,1]"},
        {IN_ONNX, "x[1?,2,5?,4]", "y = AvgPool(x, [1,1,3,2], [1,1,2,1]) pads=[1,0,1,1] count_padding=1"},
        {IN_ONNX, "x[1?,2,6,5]", "y = AvgPool(x, [1,1,3,2], [1,1,2,2]) pads=[1,0,1,0] count_padding=1 ceil_mode=1"},
        {0, "x[1,6,5,2]", "y = AvgPool(x, [1,3,2,1], [1,2,2,1]) layout=nhwc ceil_mode=1"},
        {IN_TENSORFLOW, "x[2?,5?,4,2]", "y = AvgPool(x, [1,3,2,1], [1,2,2,1]) layout=nhwc padding=same_upper"},
        {IN_ONNX, "x[1,2,4,4]", "y = LpPool(x, [1,1,2,2], [1,1,1,2]) p=3"},
        {IN_ONNX, "x[2?,2,3?,2]", "y = GlobalPool(x)"},
        {IN_ONNX, "x[2?,2,3?,2]", "y = GlobalPool(x) kind=max"},
        {IN_ONNX, "x[2?,2,3?,2]", "y = GlobalPool(x) kind=lp p=3"},
        {IN_ONNX, "x[1?,2,4,4]",
         "p, i = MaxPool(x, [1,1,2,2], [1,1,2,2]); y = MaxUnpool(p, [1,1,2,2], [1,1,2,2], i)"},
        {IN_ONNX, "x[1,1,3] i:i64[1,1,3]{1,1,3}", "y = MaxUnpool(x, [1,1,2], [1,1,1], i)"},
        {IN_TENSORFLOW, "x[1?,4,3,2]", "y = ExtractPatches(x, [1,2,2,1], [1,1,2,1]) padding=same_upper"});
}

#define STATISTICS "s[3] b[3] m[3] +v[3]"

TEST(normalizations)
{
    CHECK_GRADIENTS(
        {IN_ONNX, "x[2?,3,2?,2] " STATISTICS, "y = BatchNorm(x, s, b, m, v)"},
        {IN_ONNX, "x[2?,3,2?,2] " STATISTICS, "y, a, c = BatchNorm(x, s, b, m, v) training=1 momentum=0.5"},
        {IN_ONNX, "x[5?,3] " STATISTICS, "y, a, c = BatchNorm(x, s, b, m, v) training=1 epsilon=0.125"},
        {IN_TENSORFLOW | FILES_IN_F32_ONLY, "x[2?,2,2,3] " STATISTICS, "y = BatchNorm(x, s, b, m, v) layout=nhwc"},
        {IN_TENSORFLOW | FILES_IN_F32_ONLY, "x[2?,2,2,3] " STATISTICS,
         "y = BatchNorm(x, s, b, m, v) layout=nhwc training=1 unbiased=1"},
        {IN_ONNX, "x[2?,3,4?] s[3] b[3]", "y = InstanceNorm(x, s, b)"},
        {IN_ONNX, "x[2?,4,2,2?] s[4] b[4]", "y = GroupNorm(x, s, b) groups=2"},
        {0, "x[2,3,4] s[2] b[2]", "y = GroupNorm(x, s, b) groups=2 layout=nhwc"},
        {IN_ONNX, "x[2?,3,4] s[3,4] b[4]", "y = LayerNorm(x, 1, s, b)"},
        {0, "x[2?,4] s[4]", "y = RMSNorm(x, -1, s)"},
        {IN_ONNX, "x[2?,4]", "y = LpNormalize(x, 1)"},
        {IN_ONNX, "x[2?,4]", "y = LpNormalize(x, 1) p=1"},
        {IN_ONNX, "x[1?,6?,2,2]", "y = LRN(x) size=4 alpha=0.5 beta=0.75 bias=2"},
        {IN_TENSORFLOW, "x[1?,2,2,5]", "y = LRN(x) layout=nhwc size=3 alpha=0.5 beta=0.5 bias=1"});
}

TEST(resizing)
{
    CHECK_GRADIENTS(
        {IN_ONNX, "x[1?,2,3?,2?]", "y = Resize(x, _, f32[4]{1,1,2,3}) coordinates=asymmetric rounding=floor"},
        {IN_ONNX, "x[1?,2,3?,4?]", "y = Resize(x, _, f32[4]{1,1,1.7,0.6}) mode=linear"},
        {IN_ONNX, "x[1,2,3?,4]", "y = Resize(x, _, _, [1,2,5,3]) mode=linear coordinates=align_corners"},
        {IN_ONNX, "x[1,1,4,4]", "y = Resize(x, _, _, [7,5], [3,2]) mode=cubic"},
        {IN_ONNX, "x[1,1,6,5]", "y = Resize(x, _, _, [1,1,2,3]) mode=linear antialias=1"},
        {IN_TENSORFLOW, "x[1?,3?,2,2]", "y = ResizeImage(x, [5,4]) half_pixel=1"},
        {IN_TENSORFLOW | ROUNDS_TO_F32, "x[1?,3,4?,2]", "y = ResizeImage(x, [5,3]) mode=linear align_corners=1"},
        {IN_TENSORFLOW | ROUNDS_TO_F32, "x[1,4,4,1]", "y = ResizeImage(x, [6,4]) mode=cubic half_pixel=1"});
}
/* clang-format on */

RUN_TESTS(cmocka_unit_test(convolutions), cmocka_unit_test(transposed_convolutions), cmocka_unit_test(pools),
          cmocka_unit_test(normalizations), cmocka_unit_test(resizing))
