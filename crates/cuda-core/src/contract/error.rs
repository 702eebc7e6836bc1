//! How a launch can break a contract.

use super::{BlockRequirement, LaunchContractSpec};
use crate::{DriverError, LaunchConfig};
use std::fmt;

/// A part of a launch's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchDimension {
    /// The blocks of the launch.
    Grid,
    /// The threads of a block.
    Block,
    /// The blocks of a cluster.
    Cluster,
}

/// An axis of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum LaunchAxis {
    X,
    Y,
    Z,
}

type Shape = (u32, u32, u32);

/// Declares each variant with its message, which is also its documentation.
macro_rules! errors {
    ($($variant:ident { $($field:ident: $type:ty),* } $message:literal)*) => {
        /// Why a launch was refused. Nothing has been enqueued.
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum LaunchContractError {
            $(#[doc = $message] $variant { kernel: &'static str, $($field: $type),* },)*
            /// The driver failed.
            Driver(DriverError),
        }

        impl fmt::Display for LaunchContractError {
            #[allow(unused_variables)]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant { kernel, $($field),* } => {
                        write!(f, "cannot launch kernel `{kernel}`: ")?;
                        write!(f, $message)
                    })*
                    Self::Driver(error) => error.fmt(f),
                }
            }
        }
    };
}

errors! {
    ZeroDimension { dimension: LaunchDimension, axis: LaunchAxis }
    "its {dimension:?} is 0 along {axis:?}; skip the launch when there is no work"
    BlockShapeMismatch { required: Shape, actual: Shape }
    "its contract requires blocks of {required:?} threads, not {actual:?}; launch it with those"
    BlockThreadsExceedContract { actual: u64, max: u32 }
    "its `launch_bounds` allow {max} threads in a block, not {actual}; use smaller blocks"
    CoordinateRangeExceedsU32 { axis: LaunchAxis, grid: u32, block: u32, positions: u64 }
    "{grid} blocks of {block} threads along {axis:?} are {positions} positions, more than its \
     `coordinates = u32` allows; split the launch"
    DynamicSharedMemoryExactMismatch { required: u32, actual: u32 }
    "its contract requires {required} bytes of dynamic shared memory, not {actual}; pass that many"
    DynamicSharedMemoryOutsideRange { min: u32, max: u32, actual: u32 }
    "its contract requires {min} to {max} bytes of dynamic shared memory, not {actual}; pass that many"
    ClusterDoesNotDivideGrid { axis: LaunchAxis, grid: u32, cluster: u32 }
    "{grid} blocks along {axis:?} do not make whole clusters of {cluster}; round the grid up"
    ComputeCapabilityTooLow { required: (u32, u32), actual: (u32, u32) }
    "it needs compute capability {required:?}, and this GPU has {actual:?}; use a newer GPU"
    DeviceDimensionExceeded { dimension: LaunchDimension, axis: LaunchAxis, actual: u32, max: u32 }
    "its {dimension:?} is {actual} along {axis:?}, and this GPU allows {max}; use another axis"
    DeviceThreadsPerBlockExceeded { actual: u64, max: u32 }
    "this GPU allows {max} threads in a block, not {actual}; use smaller blocks"
    FunctionThreadsPerBlockExceeded { actual: u64, max: u32 }
    "its registers allow {max} threads in a block, not {actual}; use smaller blocks"
    DeviceSharedMemoryExceeded { total: u64, max: u32, opt_in: bool }
    "it needs {total} bytes of shared memory, and this GPU gives a block {max}; use less"
    ClusterLaunchUnsupported {}
    "this GPU has no clusters; they need compute capability 9.0"
    CooperativeLaunchUnsupported {}
    "this GPU has no cooperative launches; split the kernel at its grid barriers"
    CooperativeGridTooLarge { blocks: u64, resident_capacity: u64 }
    "only {resident_capacity} of its {blocks} blocks can be resident at once; use a smaller grid"
    ContextMismatch { function_device: usize, stream_device: usize }
    "it was prepared in a context on device {function_device}, and the stream is in another, on \
     device {stream_device}; load and prepare it there too"
    SizeRequirementViolated { relation: &'static str, lhs: u64, rhs: u64 }
    "its size requirement `{relation}` does not hold: the left side is {lhs} and the right {rhs}; \
     pass buffers and sizes that fit each other"
    SizeRequirementOverflow { relation: &'static str }
    "its size requirement `{relation}` overflows 64 bits or goes below zero; check the sizes"
}

// `main` and `unwrap` show this form, so it gives the way out too.
impl fmt::Debug for LaunchContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for LaunchContractError {}

impl From<DriverError> for LaunchContractError {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

/// `RutileViolation` of the C interface, whose header lists the rules' numbers.
#[derive(Default)]
#[repr(C)]
pub(super) struct Violation {
    rule: u32,
    axis: u32,
    actual: u64,
    limit: u64,
}

impl Violation {
    #[inline]
    pub(super) fn of_relation(
        self,
        kernel: &'static str,
        relation: &'static str,
    ) -> Result<(), LaunchContractError> {
        let (lhs, rhs) = (self.actual, self.limit);
        match self.rule {
            0 => Ok(()),
            17 => Err(LaunchContractError::SizeRequirementViolated { kernel, relation, lhs, rhs }),
            _ => Err(LaunchContractError::SizeRequirementOverflow { kernel, relation }),
        }
    }

    pub(super) fn of_shape(
        self,
        spec: &LaunchContractSpec,
        config: &LaunchConfig,
    ) -> Result<(), LaunchContractError> {
        use LaunchContractError::*;
        use LaunchDimension::{Block, Grid};
        let (kernel, actual, max) = (spec.kernel_name, self.actual, self.limit as u32);
        let axis = [LaunchAxis::X, LaunchAxis::Y, LaunchAxis::Z][self.axis as usize];
        let along = |shape: Shape| <[u32; 3]>::from(shape)[self.axis as usize];
        let (grid, block) = (along(config.grid_dim), along(config.block_dim));
        let (least, shared) = (spec.shared_range().0, config.shared_mem_bytes);
        let capability = |sm: u32| (sm / 10, sm % 10);
        Err(match (self.rule, spec.block) {
            (0, _) => return Ok(()),
            (1, _) => ZeroDimension { kernel, dimension: Grid, axis },
            (2, _) => ZeroDimension { kernel, dimension: Block, axis },
            (3, BlockRequirement::Exact(required)) => {
                BlockShapeMismatch { kernel, required, actual: config.block_dim }
            }
            (4, _) => BlockThreadsExceedContract { kernel, actual, max },
            (5, _) => CoordinateRangeExceedsU32 { kernel, axis, grid, block, positions: actual },
            (6, _) if least == max => {
                DynamicSharedMemoryExactMismatch { kernel, required: max, actual: shared }
            }
            (6, _) => DynamicSharedMemoryOutsideRange { kernel, min: least, max, actual: shared },
            (7, _) => ClusterDoesNotDivideGrid { kernel, axis, grid, cluster: max },
            (8, _) => ComputeCapabilityTooLow {
                kernel,
                required: capability(max),
                actual: capability(actual as u32),
            },
            (9, _) => DeviceDimensionExceeded { kernel, dimension: Grid, axis, actual: grid, max },
            (10, _) => {
                DeviceDimensionExceeded { kernel, dimension: Block, axis, actual: block, max }
            }
            (11, _) => DeviceThreadsPerBlockExceeded { kernel, actual, max },
            (12, _) => FunctionThreadsPerBlockExceeded { kernel, actual, max },
            (13, _) => DeviceSharedMemoryExceeded { kernel, total: actual, max, opt_in: true },
            (14, _) => ClusterLaunchUnsupported { kernel },
            (15, _) => CooperativeLaunchUnsupported { kernel },
            (16, _) => {
                CooperativeGridTooLarge { kernel, blocks: actual, resident_capacity: self.limit }
            }
            (rule, _) => unreachable!("the runtime's version was checked, yet it gave rule {rule}"),
        })
    }
}
