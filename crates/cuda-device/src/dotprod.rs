//! Dot products of the small integers that are packed into words.

intrinsics! {
    /// `c` plus the products of the four signed bytes of `a` and of `b`.
    pub fn dp4a_s32(a: u32, b: u32, c: i32) -> i32 = pure "dp4a.s32.s32 $0, $1, $2, $3;";
    /// The same for unsigned bytes.
    pub fn dp4a_u32(a: u32, b: u32, c: u32) -> u32 = pure "dp4a.u32.u32 $0, $1, $2, $3;";
    /// `c` plus the products of the two signed halves of `a` and the two low bytes of `b`.
    pub fn dp2a_s32(a: u32, b: u32, c: i32) -> i32 = pure "dp2a.lo.s32.s32 $0, $1, $2, $3;";
    /// The same for unsigned halves and bytes.
    pub fn dp2a_u32(a: u32, b: u32, c: u32) -> u32 = pure "dp2a.lo.u32.u32 $0, $1, $2, $3;";
}
