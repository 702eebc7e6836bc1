//! The simplest operations, and those that wrap one other.
//!
//! Each `execute` here passes its caller's promise on to the operations inside, which is the reason
//! for every `unsafe` block in this file.

use super::{DeviceOp, ExecutionContext, GraphNode, OutputOf};
use crate::error::DeviceError;
use crate::execution::outside_operation;
use crate::impl_device_op;
use std::sync::Arc;

/// The operation of [`value`].
#[derive(Clone, Debug)]
pub struct Value<T>(T);

/// An operation that does nothing and produces `x`.
#[inline]
pub fn value<T: Send>(x: T) -> Value<T> {
    Value(x)
}

impl<T> Value<T> {
    /// The same as [`value`].
    pub fn new(value: T) -> Self {
        Self(value)
    }
}

impl_device_op!([T: Send] Value<T> => T, |self, _| Ok(self.0));
impl<T: Send> GraphNode for Value<T> {}

/// The operation of [`empty`].
pub struct Empty<F>(F);

/// The operation that `make` returns, made only when it is to run.
pub fn empty<Op: DeviceOp, F: FnOnce() -> Op + Send>(make: F) -> Empty<F> {
    Empty(make)
}

impl_device_op!([Op: DeviceOp, F: FnOnce() -> Op + Send] Empty<F> => OutputOf<Op>,
    |self, context| unsafe { self.0().execute(context) });

/// The operation of [`with_context`].
pub struct StreamOperation<F>(F);

/// The operation that `make` returns, made once the stream is known.
pub fn with_context<Op: DeviceOp, F: FnOnce(&ExecutionContext) -> Op + Send>(
    make: F,
) -> StreamOperation<F> {
    StreamOperation(make)
}

impl_device_op!([Op: DeviceOp, F: FnOnce(&ExecutionContext) -> Op + Send]
    StreamOperation<F> => OutputOf<Op>, |self, context| unsafe { self.0(context).execute(context) });

/// The operation of [`try_with_context`].
pub struct TryWithContext<F>(F);

/// An operation whose work `enqueue` enqueues, and which may fail.
pub fn try_with_context<T: Send, F>(enqueue: F) -> TryWithContext<F>
where
    F: FnOnce(&ExecutionContext) -> Result<T, DeviceError> + Send,
{
    TryWithContext(enqueue)
}

impl_device_op!([T: Send, F: FnOnce(&ExecutionContext) -> Result<T, DeviceError> + Send]
    TryWithContext<F> => T, |self, context| self.0(context));

/// The operation of [`DeviceOp::then`].
pub struct AndThen<Op, F> {
    pub(super) op: Op,
    pub(super) next: F,
    pub(super) may_nest: bool,
}

impl_device_op!([Op: DeviceOp, Next: DeviceOp, F: FnOnce(OutputOf<Op>) -> Next + Send]
AndThen<Op, F> => OutputOf<Next>, |self, context| {
    let output = unsafe { self.op.execute(context) }?;
    let make = || (self.next)(output);
    let next = if self.may_nest { outside_operation(make) } else { make() };
    unsafe { next.execute(context) }
});

/// The operation of [`DeviceOp::and_then_with_context`].
pub struct AndThenWithContext<Op, F> {
    pub(super) op: Op,
    pub(super) next: F,
}

impl_device_op!(
    [Op: DeviceOp, Next: DeviceOp, F: FnOnce(&ExecutionContext, OutputOf<Op>) -> Next + Send]
    AndThenWithContext<Op, F> => OutputOf<Next>,
    |self, context| unsafe { (self.next)(context, self.op.execute(context)?).execute(context) }
);

/// The operation of [`DeviceOp::map`].
pub struct Map<Op, F> {
    pub(super) op: Op,
    pub(super) change: F,
}

impl_device_op!([Op: DeviceOp, T: Send, F: FnOnce(OutputOf<Op>) -> T + Send] Map<Op, F> => T,
    |self, context| unsafe { self.op.execute(context) }.map(self.change));

/// The operation of [`DeviceOp::inspect`].
pub struct Inspect<Op, F> {
    pub(super) op: Op,
    pub(super) look: F,
}

impl_device_op!([Op: DeviceOp, F: FnOnce(&OutputOf<Op>) + Send] Inspect<Op, F> => OutputOf<Op>,
    |self, context| unsafe { self.op.execute(context) }.inspect(self.look));

/// The operation of [`DeviceOp::arc`].
pub struct IntoArc<Op>(pub(super) Op);

impl_device_op!([T: Send + Sync, Op: DeviceOp<Output = T>] IntoArc<Op> => Arc<T>,
    |self, context| unsafe { self.0.execute(context) }.map(Arc::new));

/// The operation of [`DeviceOpUnwrapArc::unwrap_arc`].
pub struct UnwrapArc<Op>(Op);

impl_device_op!([T: Send + Sync, Op: DeviceOp<Output = Arc<T>>] UnwrapArc<Op> => T,
|self, context| {
    Arc::into_inner(unsafe { self.0.execute(context) }?).ok_or_else(|| {
        DeviceError::Internal("unwrap_arc needs the only owner; drop the other clones first".into())
    })
});

/// For operations that produce an `Arc`.
pub trait DeviceOpUnwrapArc<T: Send + Sync>: DeviceOp<Output = Arc<T>> {
    /// Takes the output out of its `Arc`, and fails if that has other owners.
    fn unwrap_arc(self) -> UnwrapArc<Self> {
        UnwrapArc(self)
    }
}

impl<T: Send + Sync, Op: DeviceOp<Output = Arc<T>>> DeviceOpUnwrapArc<T> for Op {}

type Execute<T> = dyn FnOnce(&ExecutionContext) -> Result<T, DeviceError> + Send;

/// Any operation that produces a `T`.
pub struct BoxedDeviceOp<T>(pub(super) Box<Execute<T>>);

impl_device_op!([T: Send] BoxedDeviceOp<T> => T, |self, context| self.0(context));

/// Operations that run in order, and produce a vector of their outputs.
pub struct DeviceOpVec<T>(Vec<BoxedDeviceOp<T>>);

impl<T: Send> DeviceOpVec<T> {
    /// These operations.
    pub fn new(ops: Vec<BoxedDeviceOp<T>>) -> Self {
        Self(ops)
    }

    /// No operations.
    pub fn empty() -> Self {
        Self(Vec::new())
    }

    /// No operations, and room for `capacity`.
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    /// Adds an operation at the end.
    pub fn push(&mut self, op: impl DeviceOp<Output = T> + 'static) {
        self.0.push(op.boxed());
    }

    /// Takes the operation at `index` out.
    pub fn remove(&mut self, index: usize) -> BoxedDeviceOp<T> {
        self.0.remove(index)
    }

    /// The last operation.
    pub fn last(&self) -> Option<&BoxedDeviceOp<T>> {
        self.0.last()
    }
}

impl<T> From<Vec<BoxedDeviceOp<T>>> for DeviceOpVec<T> {
    fn from(ops: Vec<BoxedDeviceOp<T>>) -> Self {
        Self(ops)
    }
}

impl_device_op!([T: Send] DeviceOpVec<T> => Vec<T>,
    |self, context| self.0.into_iter().map(|op| op.0(context)).collect());
