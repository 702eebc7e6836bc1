//! What the macros' output and the compiler agree on (`src/frontend/kernels/Kernels.cpp`). Not an interface.

#![allow(missing_docs, clippy::missing_safety_doc)]
#![cfg_attr(not(rutile_device), allow(dead_code))]

pub use crate::assembly::{Assembly, Bits, Constraint, Register, c_string};
pub use crate::uniform::Becomes;

use crate::shared::Layout;
use crate::*;
use core::any::TypeId;
use core::marker::PhantomData;

/// A string with a layout that the compiler can count on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text(*const u8, usize);

impl Text {
    pub const fn new(text: &'static str) -> Self {
        Self(text.as_ptr(), text.len())
    }

    pub const fn get(self) -> &'static str {
        // SAFETY: `new` is the only way to make one.
        unsafe { core::str::from_utf8_unchecked(core::slice::from_raw_parts(self.0, self.1)) }
    }
}

/// A kernel's name and attributes. Zero stands for "not given".
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descriptor {
    pub abi: u32,
    pub generic: u32,
    pub name: Text,
    pub module: Text,
    /// The parameters' names and the relations, as JSON.
    pub description: Text,
    pub max_threads: u32,
    pub min_blocks: u32,
    pub block: [u32; 3],
    pub cluster: [u32; 3],
    pub domain: u32,
    pub coordinates_u32: u32,
    pub unchecked_indexing: u32,
    pub shared_min: u32,
    pub shared_max: u32,
    pub shared_alignment: u32,
    pub min_sm: u32,
    pub cooperative: u32,
}

impl Descriptor {
    pub const EMPTY: Self = Self {
        abi: 1,
        generic: 0,
        name: Text::new(""),
        module: Text::new(""),
        description: Text::new(""),
        max_threads: 0,
        min_blocks: 0,
        block: [0; 3],
        cluster: [0; 3],
        domain: 0,
        coordinates_u32: 0,
        unchecked_indexing: 0,
        shared_min: 0,
        shared_max: 0,
        shared_alignment: 0,
        min_sm: 0,
        cooperative: 0,
    };

    /// Refuses attributes that no launch could meet.
    pub const fn checked(self) -> Self {
        let [x, y, z] = self.block;
        let threads = x.saturating_mul(y).saturating_mul(z);
        assert!(threads <= 1024 && self.max_threads <= 1024, "a block has at most 1024 threads");
        assert!(
            self.max_threads == 0 || threads <= self.max_threads,
            "the contract's `block` has more threads than `launch_bounds` allows"
        );
        assert!(
            (self.domain != 1 || y <= 1) && (self.domain == 3 || z <= 1),
            "the contract's `block` extends along an axis outside its `domain`"
        );
        assert!(self.shared_min <= self.shared_max, "`dynamic_shared_range` is (least, most)");
        self
    }
}

/// An extent in an attribute.
pub const fn positive(value: u32) -> u32 {
    assert!(value > 0, "a number of threads or blocks must be at least 1");
    value
}

/// The marker type of one kernel instance.
///
/// # Safety
/// `entry` must take the parameters that the kernel's launchers pass.
pub unsafe trait Kernel {
    const DESCRIPTOR: Descriptor;
    unsafe fn entry();
}

/// The marker type of a kernel that has no type or const parameters.
pub trait PlainKernel: Kernel {}

trait Identified {
    fn id(&self) -> TypeId
    where
        Self: 'static;
}

impl<T: ?Sized> Identified for PhantomData<T> {
    #[inline(always)]
    fn id(&self) -> TypeId
    where
        Self: 'static,
    {
        TypeId::of::<T>()
    }
}

/// What names a type in both passes. Symbols differ between them, and the names of two closures
/// in one function are equal.
#[inline(always)]
pub fn type_id<T: ?Sized>() -> u128 {
    let marker: &dyn Identified = &PhantomData::<T>;
    // SAFETY: lifetimes do not reach code generation, and nothing borrowed is touched. A `TypeId`
    // is 128 bits that are only compared.
    unsafe {
        let erased = core::mem::transmute::<&dyn Identified, &(dyn Identified + 'static)>(marker);
        core::mem::transmute::<TypeId, u128>(erased.id())
    }
}

/// A function that the compiler finds by its name; `None` in the host pass, which therefore
/// compiles no kernel.
pub type Root = Option<unsafe fn()>;

#[inline(never)]
unsafe fn rutile_simt_kernel<K: Kernel>() {
    let descriptor = core::ptr::from_ref(const { &K::DESCRIPTOR }).cast();
    let (low, high) = (type_id::<K>() as u64, (type_id::<K>() >> 64) as u64);
    let entry = K::entry as *const ();
    // SAFETY: this is read by the compiler, and never run.
    unsafe {
        call_compiler!(
            "__rutile_kernel",
            kernel(descriptor: *const (), low: u64, high: u64, entry: *const ())
        )
    }
}

/// The `fmad` option of the kernel whose entry calls this.
#[inline(always)]
pub fn allow_fusion() {
    // SAFETY: this is read by the compiler, and never run.
    unsafe { call_compiler!("__rutile_fmad", fmad()) }
}

/// A `#[device]` function.
pub trait Export {
    const NAME: &'static core::ffi::CStr;
    const FUNCTION: *const ();
    /// [`takes`] for the type of its result, or null.
    const RESULT: *const () = core::ptr::null();
}

/// rustc says of a parameter, but not of a result, whether it is widened with its sign.
#[allow(improper_ctypes_definitions)]
pub extern "C" fn takes<T>(value: T) {
    core::mem::forget(value);
}

#[inline(never)]
unsafe fn rutile_device_function<E: Export>() {
    let (name, function, result) = (const { E::NAME.as_ptr() }.cast(), E::FUNCTION, E::RESULT);
    // SAFETY: this is read by the compiler, and never run.
    unsafe {
        call_compiler! {
            "__rutile_export", export(name: *const (), function: *const (), result: *const ())
        }
    }
}

// Naming a function in a branch that is not taken would still compile it, hence `#[cfg]`.
pub const fn kernel_root<K: Kernel>() -> Root {
    #[cfg(rutile_device)]
    return Some(rutile_simt_kernel::<K>);
    #[cfg(not(rutile_device))]
    {
        // The host pass still reports attributes that make no sense.
        let _ = K::DESCRIPTOR;
        None
    }
}

pub const fn export_root<E: Export>() -> Root {
    #[cfg(rutile_device)]
    return Some(rutile_device_function::<E>);
    #[cfg(not(rutile_device))]
    None
}

/// The id of a kernel instance. Asking for it is what makes the device pass compile that instance.
#[inline(always)]
pub fn instantiate<K: Kernel>() -> u128 {
    #[cfg(rutile_device)]
    core::hint::black_box(const { kernel_root::<K>() });
    type_id::<K>()
}

#[repr(u32)]
enum Kind {
    Value,
    SharedSlice,
    ExclusiveSlice,
    Length,
    GridConstant,
}

/// rustc marks the parameter of this read-only unless `T` has interior mutability.
#[inline(never)]
fn probe<T>(_: &[T]) {}

/// The next parameter of the kernel, which is part of the function's parameter number `index`.
/// `T` is its type, or for the address of a slice, the type of an element.
#[inline(always)]
unsafe fn parameter<T>(index: u32, kind: Kind) -> *const () {
    let (kind, size, alignment) = (kind as u32, size_of::<T>(), align_of::<T>());
    let probe = probe::<T> as *const ();
    let name = core::any::type_name::<T>();
    let (name, length) = (name.as_ptr(), name.len());
    // SAFETY: the caller is a kernel's entry.
    unsafe {
        call_compiler! {
            "__rutile_parameter",
            parameter(index: u32, kind: u32, size: usize, alignment: usize, probe: *const (),
                      name: *const u8, length: usize) -> *const ()
        }
    }
}

#[inline(always)]
pub unsafe fn value<T>(index: u32) -> T {
    // SAFETY: the launcher passed a `T`, unless that has no bytes.
    unsafe {
        if const { size_of::<T>() == 0 } {
            return core::ptr::dangling::<T>().read();
        }
        parameter::<T>(index, Kind::Value).cast::<T>().read()
    }
}

#[inline(always)]
pub unsafe fn grid_constant<T>(_launch: &(), index: u32) -> &T {
    const { assert!(size_of::<T>() != 0, "a `#[grid_constant]` has no bytes; pass it by value") };
    // SAFETY: the launcher passed a `T`, and the compiler refuses one with cells.
    unsafe { &*parameter::<T>(index, Kind::GridConstant).cast() }
}

#[inline(always)]
unsafe fn address_and_length<T>(index: u32, kind: Kind) -> (*mut T, usize) {
    // SAFETY: the launcher passed these two.
    unsafe {
        let address = parameter::<T>(index, kind).cast::<*mut T>().read();
        let kind = const { if size_of::<T>() == 0 { Kind::Value } else { Kind::Length } };
        (address, parameter::<usize>(index, kind).cast::<usize>().read())
    }
}

/// `_launch` is a variable of the entry, so that no slice is borrowed for longer than the launch.
#[inline(always)]
pub unsafe fn slice<T>(_launch: &(), index: u32) -> &[T] {
    // SAFETY: the launcher passed a buffer that outlives the launch.
    unsafe {
        let (address, length) = address_and_length(index, Kind::SharedSlice);
        core::slice::from_raw_parts(address, length)
    }
}

#[inline(always)]
#[allow(clippy::mut_from_ref)]
pub unsafe fn slice_mut<T>(_launch: &(), index: u32) -> &mut [T] {
    // SAFETY: as above; only unsafe launchers give every thread the same `&mut`.
    unsafe {
        let (address, length) = address_and_length(index, Kind::ExclusiveSlice);
        core::slice::from_raw_parts_mut(address, length)
    }
}

/// `Data` is what the launcher passes after the length; naming it keeps the two in step.
#[inline(always)]
pub unsafe fn disjoint<Data, T, Space: SpaceLayout<Data = Data>>(
    _launch: &(),
    index: u32,
) -> DisjointSlice<'_, T, Space> {
    // SAFETY: the launcher passed a buffer that it borrowed mutably, the same to all threads.
    unsafe {
        let (address, length) = address_and_length(index, Kind::ExclusiveSlice);
        DisjointSlice::from_raw_parts_with_space(address, length, value(index))
    }
}

/// An index space that has an element for the threads of a launch in `DOMAIN` dimensions.
#[diagnostic::on_unimplemented(
    message = "a slice indexed by `{Self}` does not suit a contract with `domain = {DOMAIN}`",
    note = "`Index1D`, `WarpIndex` and `LinearTiles` need `domain = 1`, tiles of rows need 2, and \
            `Index2D` and `Runtime2DIndex` take either"
)]
pub trait Suits<const DOMAIN: u32> {}
impl Suits<1> for Index1D {}
impl Suits<1> for WarpIndex {}
impl<const ROW_STRIDE: usize> Suits<1> for Index2D<ROW_STRIDE> {}
impl<const ROW_STRIDE: usize> Suits<2> for Index2D<ROW_STRIDE> {}
impl Suits<1> for Runtime2DIndex {}
impl Suits<2> for Runtime2DIndex {}
impl<const DOMAIN: u32> Suits<DOMAIN> for BlockIndex {}
impl<const DOMAIN: u32> Suits<DOMAIN> for Scatter {}
impl<const N: usize> Suits<1> for LinearTiles<N> {}
impl<const R: usize, const C: usize, const S: usize> Suits<2> for RowMajorTiles<R, C, S> {}
impl<const R: usize, const C: usize> Suits<2> for RuntimeRowMajorTiles<R, C> {}
impl<const R: usize, const C: usize, const T: bool> Suits<1> for RuntimeBlockTiles<R, C, T> {}
impl<const R: usize, const C: usize, const T: bool> Suits<2> for RuntimeBlockTiles<R, C, T> {}

#[inline(always)]
pub fn check_space<const DOMAIN: u32, T, Space: SpaceLayout + Suits<DOMAIN>>(
    _: &DisjointSlice<'_, T, Space>,
) {
}

/// A scalar that a contract's `requires` can use.
#[diagnostic::on_unimplemented(message = "`requires` takes unsigned integers, and not `{Self}`")]
pub trait Unsigned: Copy {
    fn widen(self) -> u64;
}

macro_rules! unsigned {
    ($($type:ty),*) => {$(
        impl Unsigned for $type {
            #[inline(always)]
            fn widen(self) -> u64 {
                self as u64
            }
        }
    )*};
}
unsigned!(u8, u16, u32, u64, usize);

impl<T: Unsigned> Unsigned for Uniform<T> {
    #[inline(always)]
    fn widen(self) -> u64 {
        self.get().widen()
    }
}

/// The type of a `#[shared]` parameter.
#[diagnostic::on_unimplemented(message = "a `#[shared]` parameter is a `Shared`, and not `{Self}`")]
pub trait Handle {
    type Layout: Layout;
}

impl<L: Layout> Handle for Shared<'_, L> {
    type Layout = L;
}

/// Refuses a layout that does not suit the block of the kernel's contract.
pub const fn check_layout<K: Kernel, H: Handle>() {
    let [x, y, z] = K::DESCRIPTOR.block;
    assert!(
        (x * y * z) as usize <= H::Layout::MOST_THREADS,
        "a `PerWarp` has fewer elements than the contract's block has warps; give it one for each \
         32 threads"
    )
}

/// A `#[shared]` parameter. Each call, once inlined, gets memory of its own.
#[inline(always)]
pub unsafe fn shared<L: Layout>(_scope: &mut (), barrier: u32) -> Shared<'_, L> {
    let (size, alignment) = (size_of::<L::Data>(), align_of::<L::Data>());
    // SAFETY: the caller is a kernel's entry, which gives each parameter another barrier.
    unsafe {
        let data = call_compiler!(
            "__rutile_block_shared",
            shared(size: usize, alignment: usize) -> *mut ()
        );
        Shared::new(data.cast(), barrier)
    }
}

/// Does not compile if a safe launch would hand the device an address of the host's.
#[inline(always)]
pub fn refuse_references<T>(_: &T) {
    #[cfg(rutile_device)]
    const {
        assert!(
            !<T as crate::references::Probe>::HOLDS_ADDRESS,
            "a safe launch cannot pass a reference or a function pointer, which is an address of \
             the host's; capture with `move`, and pass values or slices"
        )
    }
}

/// Does not compile if a buffer of `T` would carry addresses between the host and the device.
#[inline(always)]
pub const fn refuse_references_in_elements<T>() {
    #[cfg(rutile_device)]
    const {
        assert!(
            !<T as crate::references::Probe>::HOLDS_ADDRESS,
            "a buffer's elements cannot hold a reference or a function pointer, which means \
             nothing on the other side; store an index or the value"
        )
    }
}

/// Asks for the loop around it to be unrolled: `factor` times, or for 0, as far as it can be.
#[inline(always)]
pub fn unroll(factor: u32) {
    #[cfg(not(rutile_device))]
    let _ = factor;
    // SAFETY: the compiler removes the call.
    #[cfg(rutile_device)]
    unsafe {
        call_compiler!("__rutile_unroll", unroll(factor: u32))
    }
}

pub const fn unroll_factor(factor: u64) -> u32 {
    assert!(factor >= 1 && factor <= 1024, "`#[unroll(N)]` takes a number from 1 to 1024");
    factor as u32
}
