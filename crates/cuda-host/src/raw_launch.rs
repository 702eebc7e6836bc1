//! What the output of `cuda_launch!` and `cuda_launch_async!` calls.

#![allow(missing_docs)]

use crate::kernels::Kernels;
use crate::launch::options_of;
use cuda_core::{CudaFunction, CudaModule, DeviceBuffer, DriverError, LaunchOptions};
use cuda_device::__private::Kernel;
use std::marker::PhantomData;
use std::sync::Arc;

/// Borrows a buffer by a method call, so that `slice(x)` takes a buffer or a reference to one.
pub trait Lend {
    type Element;

    fn __lend(&self) -> &Self {
        self
    }

    fn __lend_mut(&mut self) -> &mut Self {
        self
    }
}

impl<T> Lend for DeviceBuffer<T> {
    type Element = T;
}

#[cfg(feature = "async")]
impl<T> Lend for cuda_async::device_box::DeviceBox<[T]> {
    type Element = T;
}

pub fn elements_of<B: Lend>(_: &B) -> PhantomData<[B::Element]> {
    PhantomData
}

pub fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

/// Kernel `K`, and its attributes with the launch's own in their place.
pub fn find_kernel<K: Kernel>(
    module: &Arc<CudaModule>,
    _: PhantomData<K>,
    cluster: Option<(u32, u32, u32)>,
    cooperative: Option<bool>,
) -> Result<(CudaFunction, LaunchOptions), DriverError> {
    let own = const { options_of::<K>() };
    let options = LaunchOptions {
        cluster: cluster.or(own.cluster),
        cooperative: cooperative.unwrap_or(own.cooperative),
    };
    Ok((Kernels::new(module.clone()).find::<K>()?, options))
}
