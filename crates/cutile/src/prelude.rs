//! What most host programs use.

pub use crate::api::{self, DeviceOpReshape, DeviceOpReshapeShared};
pub use crate::error::Error;
pub use crate::tensor::{
    IntoPartition, KernelInput, KernelOutput, MappedLaunchPartition, OWNED, Partition,
    PartitionMut, Reshape, SpecializationBits, Tensor, TensorView, ToHostVec, TryPartition,
    Unpartition,
};
pub use crate::tile_kernel::{PartitionOp, TileKernel, ToHostVecOp};
pub use cuda_async::prelude::*;
pub use cuda_core::{DType, Device};
pub use std::sync::Arc;
