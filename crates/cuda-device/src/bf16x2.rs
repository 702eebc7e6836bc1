//! Arithmetic on both `bf16`s of a pair at once, rounded to nearest. A pair is a `u32` with its
//! first element in the low half.
//!
//! Sums and products are written as fused operations, which GPUs have from sm_80 on.

intrinsics! {
    /// `a + b`.
    pub fn add_bf16x2(a: u32, b: u32) -> u32 =
        pure "{ .reg .b32 k; mov.b32 k, 0x3f803f80; fma.rn.bf16x2 $0, $1, k, $2; }", "sm_80" "7.0";
    /// `a - b`.
    pub fn sub_bf16x2(a: u32, b: u32) -> u32 =
        pure "{ .reg .b32 k; mov.b32 k, 0xbf80bf80; fma.rn.bf16x2 $0, $2, k, $1; }", "sm_80" "7.0";
    /// `a * b`.
    pub fn mul_bf16x2(a: u32, b: u32) -> u32 =
        pure "{ .reg .b32 k; mov.b32 k, 0x80008000; fma.rn.bf16x2 $0, $1, $2, k; }", "sm_80" "7.0";
    /// `a * b + c`, rounded once.
    pub fn fma_bf16x2(a: u32, b: u32, c: u32) -> u32 =
        pure "fma.rn.bf16x2 $0, $1, $2, $3;", "sm_80" "7.0";
    /// `a * b + c`, or zero where that is negative.
    pub fn fma_relu_bf16x2(a: u32, b: u32, c: u32) -> u32 =
        pure "fma.rn.relu.bf16x2 $0, $1, $2, $3;", "sm_80" "7.0";
    /// The lesser; a NaN loses to a number.
    pub fn min_bf16x2(a: u32, b: u32) -> u32 =
        pure "min.bf16x2 $0, $1, $2;", "sm_80" "7.0";
    /// The greater; a NaN loses to a number.
    pub fn max_bf16x2(a: u32, b: u32) -> u32 =
        pure "max.bf16x2 $0, $1, $2;", "sm_80" "7.0";
    /// `-a`.
    pub fn neg_bf16x2(a: u32) -> u32 =
        pure "neg.bf16x2 $0, $1;", "sm_80" "7.0";
    /// The magnitude.
    pub fn abs_bf16x2(a: u32) -> u32 =
        pure "abs.bf16x2 $0, $1;", "sm_80" "7.0";
}
