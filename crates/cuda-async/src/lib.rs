//! Lazy device operations, which run by `.sync()`, by `.await` on any executor, or as a graph.
//!
//! An operation describes work and is tied to no stream. Composing operations builds a larger one,
//! and running that enqueues all of it on one stream and waits once:
//!
//! ```no_run
//! let sum = zip!(ones(&[n]), ones(&[n])).then(|(x, y)| add(z, x, y)).first().await?;
//! ```

#![warn(missing_docs)]

pub mod cuda_graph;
pub mod device_box;
pub mod device_buffer;
pub mod device_context;
pub mod device_future;
pub mod device_operation;
pub mod error;
mod execution;
pub mod launch;
pub mod scheduling_policies;

pub use futures;

/// What most programs use.
pub mod prelude {
    pub use crate::cuda_graph::{CudaGraph, GraphLaunch, Scope};
    pub use crate::device_operation::{
        BoxedDeviceOp, DeviceOp, DeviceOpUnwrapArc, DeviceOpVec, ExecutionContext, GraphNode,
        IntoDeviceOp, SharedDeviceOp, Unzippable1, Unzippable2, Unzippable3, Unzippable4,
        Unzippable5, Unzippable6, Value, Zippable, value, with_context,
    };
    pub use crate::error::DeviceError;
    pub use crate::{unzip, zip};
}

/// The paths under which NVIDIA's merged crates offer cuda-oxide's items.
pub mod simt {
    pub use crate::*;
}
