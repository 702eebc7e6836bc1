//! Shapes as types.
//!
//! `#[cutile::module]` rewrites `{ [BM, 64, -1] }` to the tuple `(BM, Lit<64>, Lit<-1>)`, and
//! `const BM: i32` to a type parameter `BM: Extent`. rustc then infers and checks shapes whose
//! numbers are only known at launch.

use super::abi;
use super::modes::dim_map;
use super::raw::{Axes, Type, each_axis, is_permutation, per_axis, pick};
use crate::signature::Term;
use std::marker::PhantomData;
use std::ops::{Deref, Index};

/// A number that is fixed by the time a kernel is compiled.
pub trait Extent: Copy + 'static {
    #[doc(hidden)]
    const DESCRIPTION: Term;
    /// The number.
    fn get() -> i32;
}

/// A number written in the source. In a shape, -1 stands for an extent that is a run-time value.
#[derive(Clone, Copy, Debug)]
pub struct Lit<const N: i32>;

impl<const N: i32> Extent for Lit<N> {
    const DESCRIPTION: Term = Term::Number(N);
    #[inline(always)]
    fn get() -> i32 {
        N
    }
}

/// Stands for the number that a launch gives to an entry's generic parameter number `I`.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<const I: u32>;

impl<const I: u32> Extent for Symbol<I> {
    const DESCRIPTION: Term = Term::Symbol(I as usize);
    #[inline(always)]
    fn get() -> i32 {
        abi::symbol(I)
    }
}

/// `A` and `B` joined by the operator `OP`: one of `+`, `-`, `*`, `/` and `%`.
#[derive(Clone, Copy, Debug)]
pub struct Computed<A, const OP: char, B>(PhantomData<(A, B)>);

impl<A: Extent, const OP: char, B: Extent> Extent for Computed<A, OP, B> {
    const DESCRIPTION: Term = Term::Computed;
    #[inline(always)]
    fn get() -> i32 {
        let (a, b) = (A::get(), B::get());
        let result = match OP {
            '+' => a.checked_add(b),
            '-' => a.checked_sub(b),
            '*' => a.checked_mul(b),
            '/' => a.checked_div(b),
            _ => a.checked_rem(b),
        };
        result.expect("arithmetic on generic parameters overflows, or divides by zero")
    }
}

/// A shape: a tuple of up to six [`Extent`]s.
pub trait Dims: Copy + 'static {
    /// The number of axes.
    const RANK: usize;
    /// `[i32; RANK]`.
    type Index: Copy;
    /// `[T; RANK]`.
    type Each<T: Copy>: AsRef<[T]>;

    #[doc(hidden)]
    const DESCRIPTION: &'static [Term];
    #[doc(hidden)]
    fn axes() -> Axes;
    #[doc(hidden)]
    fn widen(index: Self::Index) -> Axes;
    #[doc(hidden)]
    fn narrow(axes: Axes) -> Self::Index;

    /// The extents as an array.
    #[inline(always)]
    fn get() -> Self::Index {
        Self::narrow(Self::axes())
    }
}

macro_rules! dims {
    ($($rank:literal: $($name:ident $axis:tt)*;)*) => {$(
        #[allow(unused_variables)]
        impl<$($name: Extent),*> Dims for ($($name,)*) {
            const RANK: usize = $rank;
            type Index = [i32; $rank];
            type Each<T: Copy> = [T; $rank];
            const DESCRIPTION: &'static [Term] = &[$($name::DESCRIPTION),*];
            #[inline(always)]
            fn axes() -> Axes {
                Self::widen([$($name::get()),*])
            }
            #[inline(always)]
            fn widen(index: Self::Index) -> Axes {
                Type::new(0, index).shape
            }
            #[inline(always)]
            fn narrow(axes: Axes) -> Self::Index {
                [$(axes[$axis]),*]
            }
        }
    )*};
}

dims! {
    0: ;
    1: A 0;
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
}

/// The run-time values of a shape's `-1` slots, as a slice.
#[derive(Clone, Copy)]
pub struct DynamicDims {
    values: Axes,
    len: usize,
}

impl Deref for DynamicDims {
    type Target = [i32];
    #[inline(always)]
    fn deref(&self) -> &[i32] {
        &self.values[..self.len]
    }
}

#[inline(always)]
fn is_dynamic<S: Dims>(axis: usize) -> bool {
    matches!(S::DESCRIPTION[axis], Term::Number(-1))
}

macro_rules! number_lists {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a, S: Dims> {
            /// The values of the `-1` slots, in order.
            pub dims: DynamicDims,
            pub(crate) values: Axes,
            marker: PhantomData<(&'a (), S)>,
        }

        impl<S: Dims> $name<'_, S> {
            /// Takes the values of the `-1` slots in order, as `Self { dims }` does in a module.
            #[inline(always)]
            pub fn new(dims: &[i32]) -> Self {
                let mut taken = 0;
                Self::with(per_axis(S::RANK, |axis| {
                    if !is_dynamic::<S>(axis) {
                        return -1;
                    }
                    taken += 1;
                    dims[taken - 1]
                }))
            }

            /// Takes `actual[axis]` wherever `S` does not fix the value.
            #[inline(always)]
            pub(crate) fn with(actual: Axes) -> Self {
                let fixed = S::axes();
                let values = per_axis(S::RANK, |i| if fixed[i] == -1 { actual[i] } else { fixed[i] });
                let mut dims = DynamicDims { values, len: 0 };
                each_axis(S::RANK, |axis| {
                    if is_dynamic::<S>(axis) {
                        dims.values[dims.len] = values[axis];
                        dims.len += 1;
                    }
                });
                Self { dims, values, marker: PhantomData }
            }

            /// The value that a type with no `-1` slots describes.
            #[inline(always)]
            pub fn fixed() -> Self {
                Self::with(S::axes())
            }
        }

        impl<S: Dims> Index<usize> for $name<'_, S> {
            type Output = i32;
            #[inline(always)]
            fn index(&self, axis: usize) -> &i32 {
                &self.values[..S::RANK][axis]
            }
        }
    )*};
}

number_lists! {
    /// The extents of a tile or a tensor.
    Shape;
    /// One number for each axis: strides, or an order of axes.
    Array;
}

impl<S: Dims> dim_map::Mode for Array<'_, S> {
    #[inline(always)]
    fn order(&self, rank: usize) -> Axes {
        let order = Type { code: super::element::code::I32, rank: S::RANK, shape: self.values };
        let legal = (rank == S::RANK) & is_permutation(rank, self.values);
        order.require(legal, "the order {shape 0} must be constant and name each axis once");
        self.values
    }
}

/// The extent of one axis.
#[inline]
pub fn get_shape_dim<S: Dims>(shape: Shape<S>, dim_idx: i32) -> i32 {
    assert!((dim_idx as usize) < S::RANK, "the shape has no such axis");
    pick(shape.values, dim_idx)
}

/// Reorders an index: entry `i` of the result is `source[permutation[i]]`.
#[inline]
pub fn permute_array<I: Dims>(source: I::Index, permutation: Array<I>) -> I::Index {
    let (source, order) = (I::widen(source), dim_map::Mode::order(&permutation, I::RANK));
    I::narrow(per_axis(I::RANK, |axis| pick(source, order[axis])))
}

/// Makes a [`Shape`](crate::core::Shape) from constants, or from a shape parameter.
#[macro_export]
#[doc(hidden)]
macro_rules! __const_shape {
    ($($extent:expr),* $(,)?) => {
        $crate::core::Shape::<($($crate::core::Lit<{ $extent }>,)*)>::fixed()
    };
}

/// Makes an [`Array`](crate::core::Array) from constants, or from a shape parameter.
#[macro_export]
#[doc(hidden)]
macro_rules! __const_array {
    ($($value:expr),* $(,)?) => {
        $crate::core::Array::<($($crate::core::Lit<{ $value }>,)*)>::fixed()
    };
}
