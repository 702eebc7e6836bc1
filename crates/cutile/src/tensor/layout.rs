//! Shapes and strides, and what can be assumed of them.

use crate::error::{Result, tensor_error, tensor_error_result};
use std::ops::Range;
use std::sync::OnceLock;

/// The most axes that a tensor has.
pub(crate) const MAX_RANK: usize = 6;

/// A power of two that divides some number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DivHint {
    /// The power of two.
    pub divisor: i32,
    /// The largest one that was looked for.
    pub max: i32,
}

impl DivHint {
    /// The largest power of two up to 16 that divides `value`.
    pub fn from_value(value: i32) -> Self {
        Self::from_ptr(value as u64)
    }

    /// The largest power of two up to 16 that divides `address`.
    pub fn from_ptr(address: u64) -> Self {
        Self { divisor: 1 << address.trailing_zeros().min(4), max: 16 }
    }

    /// The same, but no more than `max`.
    pub fn with_max(self, max: i32) -> Self {
        Self { divisor: self.divisor.min(max), max }
    }
}

impl Default for DivHint {
    fn default() -> Self {
        Self::from_value(1)
    }
}

/// What a kernel may assume of a tensor's layout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpecializationBits {
    /// What divides each extent.
    pub shape_div: Vec<DivHint>,
    /// What divides each stride.
    pub stride_div: Vec<DivHint>,
    /// Which strides are 1.
    pub stride_one: Vec<bool>,
    /// What divides the address.
    pub base_ptr_div: DivHint,
    /// Whether each element is known to have an address of its own.
    pub elements_disjoint: bool,
}

/// Extents and strides, in elements. None is negative, and the element count fits a `usize`.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) shape: Vec<i32>,
    pub(crate) strides: Vec<i32>,
    spec: OnceLock<Box<SpecializationBits>>,
}

/// One past the offset of the last element, or 0 if there is none.
#[inline]
pub(crate) fn span(shape: &[i32], strides: &[i32]) -> u64 {
    if shape.contains(&0) {
        return 0;
    }
    let reach = |(&extent, &stride): (&i32, &i32)| (extent - 1) as u64 * stride as u64;
    shape.iter().zip(strides).map(reach).fold(1, u64::saturating_add)
}

impl Layout {
    pub(crate) fn new(shape: Vec<i32>, strides: Vec<i32>) -> Result<Self> {
        let count =
            shape.iter().try_fold(1usize, |count, &n| count.checked_mul(n.try_into().ok()?));
        let sane = count.is_some_and(|count| count <= isize::MAX as usize / 8)
            && strides.iter().all(|&stride| stride >= 0);
        if shape.len() > MAX_RANK || shape.len() != strides.len() || !sane {
            return tensor_error_result(&format!(
                "no tensor has shape {shape:?} and strides {strides:?}: it takes up to {MAX_RANK} \
                 extents, one stride for each, and none negative"
            ));
        }
        Ok(Self { shape, strides, spec: OnceLock::new() })
    }

    pub(crate) fn row_major(shape: &[usize]) -> Result<Self> {
        let narrow = |number: usize| {
            i32::try_from(number).map_err(|_| {
                tensor_error(&format!(
                    "shape {shape:?} has an extent or a stride of 2^31 or more; a larger tensor \
                     needs two axes or more, with fewer than 2^31 elements in each row"
                ))
            })
        };
        let stride =
            |axis: usize| shape[axis + 1..].iter().fold(1, |a: usize, &b| a.saturating_mul(b));
        Self::new(
            shape.iter().map(|&extent| narrow(extent)).collect::<Result<_>>()?,
            (0..shape.len()).map(|axis| narrow(stride(axis))).collect::<Result<_>>()?,
        )
    }

    pub(crate) fn extents(&self) -> Vec<usize> {
        self.shape.iter().map(|&extent| extent as usize).collect()
    }

    pub(crate) fn size(&self) -> usize {
        self.shape.iter().map(|&extent| extent as usize).product()
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        self.size() == 0
            || self.shape.iter().zip(&self.strides).rev().all(|(&extent, &stride)| {
                let fits = extent == 1 || stride as usize == expected;
                expected *= extent as usize;
                fits
            })
    }

    /// The same bytes in row-major `shape`, where an element had `from` bytes and now has `to`.
    pub(crate) fn recast(&self, shape: &[usize], from: usize, to: usize) -> Result<Self> {
        let (old, new) = (&self.shape, Self::row_major(shape)?);
        if !self.is_contiguous() {
            let strides = &self.strides;
            return tensor_error_result(&format!(
                "shape {old:?} with strides {strides:?} is not contiguous, so it cannot be seen as \
                 {shape:?}; reshape before slicing"
            ));
        }
        let (had, has) = (self.size() * from, new.size() * to);
        if had != has {
            let message =
                format!("shape {old:?} holds {had} bytes, but {shape:?} would hold {has}");
            return tensor_error_result(&message);
        }
        Ok(new)
    }

    /// The part within `ranges`, which are for the first axes, and the offset of its first element.
    pub(crate) fn slice(&self, ranges: &[Range<usize>]) -> Result<(Self, u64)> {
        let inside = |(range, &extent): (&Range<usize>, &i32)| {
            range.start <= range.end && range.end <= extent as usize
        };
        if ranges.len() > self.shape.len() || !ranges.iter().zip(&self.shape).all(inside) {
            return tensor_error_result(&format!(
                "{ranges:?} is not within shape {:?}",
                self.shape
            ));
        }
        let (mut shape, mut offset) = (self.shape.clone(), 0);
        for (axis, range) in ranges.iter().enumerate() {
            shape[axis] = range.len() as i32;
            offset += range.start as u64 * self.strides[axis] as u64;
        }
        Ok((Self::new(shape, self.strides.clone())?, offset))
    }

    pub(crate) fn spec(&self, address: u64) -> &SpecializationBits {
        self.spec.get_or_init(|| {
            let hints =
                |numbers: &[i32]| numbers.iter().copied().map(DivHint::from_value).collect();
            Box::new(SpecializationBits {
                shape_div: hints(&self.shape),
                stride_div: hints(&self.strides),
                stride_one: self.strides.iter().map(|&stride| stride == 1).collect(),
                base_ptr_div: DivHint::from_ptr(address),
                elements_disjoint: self.is_disjoint(),
            })
        })
    }

    /// Whether each stride steps over all that the smaller ones reach.
    pub(crate) fn is_disjoint(&self) -> bool {
        let axes = self.shape.iter().zip(&self.strides).filter(|&(&extent, _)| extent > 1);
        let mut axes: Vec<_> =
            axes.map(|(&extent, &stride)| (stride as u64, extent as u64)).collect();
        axes.sort_unstable();
        let step = |reach: u64, &(stride, extent): &(u64, u64)| {
            (stride > reach).then(|| reach + stride * (extent - 1))
        };
        self.size() == 0 || axes.iter().try_fold(0, step).is_some()
    }
}
