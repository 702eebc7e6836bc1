//! A list of tensors that a kernel can pick from.

use super::Tensor;
use crate::api::copy_host_vec_to_device;
use crate::error::Result;
use cuda_async::device_operation::DeviceOp;
use cuda_core::DType;
use std::sync::Arc;

/// Tensors, with a table of their addresses in device memory.
#[derive(Debug)]
pub struct DeviceVec<T> {
    items: Vec<Arc<T>>,
    table: Arc<Tensor<i64>>,
}

impl<T: DType> DeviceVec<Tensor<T>> {
    /// Copies the tensors' addresses to the default device, and waits.
    pub fn new(tensors: Vec<Tensor<T>>) -> Result<Self> {
        let addresses = tensors.iter().map(|tensor| tensor.address() as i64).collect();
        let table = copy_host_vec_to_device(&Arc::new(addresses)).arc().sync()?;
        Ok(Self { items: tensors.into_iter().map(Arc::new).collect(), table })
    }

    /// The number of tensors.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there are no tensors.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The table of addresses, for a kernel's `load_tensor`.
    ///
    /// # Safety
    /// The tensors must outlive the work that uses the table, and be ordered against it.
    pub unsafe fn inner(&self) -> &Arc<Tensor<i64>> {
        &self.table
    }
}

/// Panics where [`DeviceVec::new`] fails.
impl<T: DType> From<Vec<Tensor<T>>> for DeviceVec<Tensor<T>> {
    fn from(tensors: Vec<Tensor<T>>) -> Self {
        Self::new(tensors).expect("cannot copy a table of tensors to the device")
    }
}

impl<T> std::ops::Index<usize> for DeviceVec<T> {
    type Output = Arc<T>;

    fn index(&self, index: usize) -> &Arc<T> {
        &self.items[index]
    }
}

/// Yields the tensors, and panics at one whose `Arc` was cloned and is still held.
impl<T> IntoIterator for DeviceVec<T> {
    type Item = T;
    type IntoIter = std::iter::Map<std::vec::IntoIter<Arc<T>>, fn(Arc<T>) -> T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items
            .into_iter()
            .map(|item| Arc::into_inner(item).expect("the tensor has other owners"))
    }
}
