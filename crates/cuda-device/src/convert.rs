//! Conversions between `f32` and pairs of 16-bit floats. A pair is a `u32` with its first element
//! in the low half.

intrinsics! {
    /// Rounds both to the nearest `f16`.
    pub fn cvt_f16x2_f32(lo: f32, hi: f32) -> u32 =
        pure "{ .reg .b16 l, h; cvt.rn.f16.f32 l, $1; cvt.rn.f16.f32 h, $2; mov.b32 $0, {l, h}; }";
    /// Rounds both to `f16`, towards zero.
    pub fn cvt_rz_f16x2_f32(lo: f32, hi: f32) -> u32 = pure "cvt.rz.f16x2.f32 $0, $2, $1;", "sm_80" "7.0";
    /// Rounds both to the nearest `f16`, and negative values to zero.
    pub fn cvt_rn_relu_f16x2_f32(lo: f32, hi: f32) -> u32 = pure "cvt.rn.relu.f16x2.f32 $0, $2, $1;", "sm_80" "7.0";
    /// Rounds both to the nearest `bf16`.
    pub fn cvt_bf16x2_f32(lo: f32, hi: f32) -> u32 = pure "cvt.rn.bf16x2.f32 $0, $2, $1;", "sm_80" "7.0";
    /// Rounds both to `bf16`, towards zero.
    pub fn cvt_rz_bf16x2_f32(lo: f32, hi: f32) -> u32 = pure "cvt.rz.bf16x2.f32 $0, $2, $1;", "sm_80" "7.0";
    /// Rounds both to the nearest `bf16`, and negative values to zero.
    pub fn cvt_rn_relu_bf16x2_f32(lo: f32, hi: f32) -> u32 = pure "cvt.rn.relu.bf16x2.f32 $0, $2, $1;", "sm_80" "7.0";
    /// The bits of the nearest `tf32`, with ties away from zero.
    pub fn cvt_rna_tf32_f32(value: f32) -> u32 = pure "cvt.rna.tf32.f32 $0, $1;", "sm_80" "7.0";

    fn widen_f16(bits: u16) -> f32 = pure "cvt.f32.f16 $0, $1;";
}

/// The first `f16` of a pair.
#[inline(always)]
pub fn cvt_f32_f16x2_lo(packed: u32) -> f32 {
    widen_f16(packed as u16)
}

/// The second `f16` of a pair.
#[inline(always)]
pub fn cvt_f32_f16x2_hi(packed: u32) -> f32 {
    widen_f16((packed >> 16) as u16)
}

/// Both `f16`s of a pair.
#[inline(always)]
pub fn cvt_f32x2_f16x2(packed: u32) -> (f32, f32) {
    (cvt_f32_f16x2_lo(packed), cvt_f32_f16x2_hi(packed))
}

/// The first `bf16` of a pair.
#[inline(always)]
pub fn cvt_f32_bf16x2_lo(packed: u32) -> f32 {
    f32::from_bits(packed << 16)
}

/// The second `bf16` of a pair.
#[inline(always)]
pub fn cvt_f32_bf16x2_hi(packed: u32) -> f32 {
    f32::from_bits(packed & 0xffff_0000)
}

/// Both `bf16`s of a pair.
#[inline(always)]
pub fn cvt_f32x2_bf16x2(packed: u32) -> (f32, f32) {
    (cvt_f32_bf16x2_lo(packed), cvt_f32_bf16x2_hi(packed))
}
