//! Arithmetic on both `f16`s of a pair at once, rounded to nearest. A pair is a `u32` with its
//! first element in the low half.

intrinsics! {
    /// `a + b`.
    pub fn add_f16x2(a: u32, b: u32) -> u32 =
        pure "add.rn.f16x2 $0, $1, $2;";
    /// `a - b`.
    pub fn sub_f16x2(a: u32, b: u32) -> u32 =
        pure "sub.rn.f16x2 $0, $1, $2;";
    /// `a * b`.
    pub fn mul_f16x2(a: u32, b: u32) -> u32 =
        pure "mul.rn.f16x2 $0, $1, $2;";
    /// `a * b + c`, rounded once.
    pub fn fma_f16x2(a: u32, b: u32, c: u32) -> u32 =
        pure "fma.rn.f16x2 $0, $1, $2, $3;";
    /// `a * b + c`, or zero where that is negative.
    pub fn fma_relu_f16x2(a: u32, b: u32, c: u32) -> u32 =
        pure "fma.rn.relu.f16x2 $0, $1, $2, $3;", "sm_80" "7.0";
    /// The lesser; a NaN loses to a number.
    pub fn min_f16x2(a: u32, b: u32) -> u32 =
        pure "min.f16x2 $0, $1, $2;", "sm_80" "7.0";
    /// The greater; a NaN loses to a number.
    pub fn max_f16x2(a: u32, b: u32) -> u32 =
        pure "max.f16x2 $0, $1, $2;", "sm_80" "7.0";
    /// `-a`.
    pub fn neg_f16x2(a: u32) -> u32 =
        pure "neg.f16x2 $0, $1;";
    /// The magnitude.
    pub fn abs_f16x2(a: u32) -> u32 =
        pure "abs.f16x2 $0, $1;";
}
