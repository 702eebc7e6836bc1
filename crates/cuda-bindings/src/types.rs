//! The driver's handles and structures.

use crate::*;
use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

/// A device.
pub type CUdevice = c_int;
/// An address in device memory.
pub type CUdeviceptr = c_ulonglong;
/// Physical memory, or a multicast object.
pub type CUmemGenericAllocationHandle = c_ulonglong;
/// The driver's 32-bit unsigned integer.
pub type cuuint32_t = u32;
/// The driver's 64-bit unsigned integer.
pub type cuuint64_t = u64;
/// A function for `cuLaunchHostFunc`.
pub type CUhostFn = Option<unsafe extern "C" fn(data: *mut c_void)>;
/// A function for `cuStreamAddCallback`.
pub type CUstreamCallback = Option<unsafe extern "C" fn(CUstream, CUresult, data: *mut c_void)>;

macro_rules! handles {
    ($($name:ident $tag:ident),* $(,)?) => {$(
        #[doc = concat!("What a [`", stringify!($name), "`] points at.")]
        #[repr(C)]
        #[derive(Debug)]
        pub struct $tag([u8; 0]);
        #[doc = concat!("The driver's `", stringify!($name), "` handle.")]
        pub type $name = *mut $tag;
    )*};
}

handles! {
    CUcontext CUctx_st, CUmodule CUmod_st, CUfunction CUfunc_st, CUstream CUstream_st,
    CUevent CUevent_st, CUgraph CUgraph_st, CUgraphExec CUgraphExec_st, CUgraphNode CUgraphNode_st,
    CUmemoryPool CUmemPoolHandle_st,
}

macro_rules! structures {
    ($($(#[$repr:meta])* $name:ident = $tag:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[doc = concat!("The driver's `struct ", stringify!($tag), "`.")]
            #[repr(C)]
            $(#[$repr])*
            #[derive(Clone, Copy)]
            pub struct $tag {
                $(#[doc = concat!("`", stringify!($field), "`.")] pub $field: $type),*
            }
            #[doc = concat!("The driver's `", stringify!($name), "`.")]
            pub type $name = $tag;

            impl Default for $tag {
                fn default() -> Self {
                    // SAFETY: every field is an integer or a raw pointer.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        /// The name, size, alignment and field offsets of each structure.
        #[cfg(test)]
        #[allow(clippy::type_complexity)]
        pub(crate) const LAYOUTS: &[(&str, usize, usize, &[(&str, usize)])] = &[$((
            stringify!($name), size_of::<$tag>(), align_of::<$tag>(),
            &[$((stringify!($field), std::mem::offset_of!($tag, $field))),*],
        )),*];
    };
}

structures! {
    CUuuid = CUuuid_st { bytes: [c_char; 16] }
    #[repr(align(128))]
    CUtensorMap = CUtensorMap_st { opaque: [u64; 16] }
    CUlaunchAttribute = CUlaunchAttribute_st {
        id: CUlaunchAttributeID, pad: [c_char; 4], value: CUlaunchAttributeValue,
    }
    CUlaunchConfig = CUlaunchConfig_st {
        gridDimX: c_uint, gridDimY: c_uint, gridDimZ: c_uint,
        blockDimX: c_uint, blockDimY: c_uint, blockDimZ: c_uint,
        sharedMemBytes: c_uint, hStream: CUstream, attrs: *mut CUlaunchAttribute, numAttrs: c_uint,
    }
    CUmemLocation = CUmemLocation_st { type_: CUmemLocationType, id: c_int }
    CUmemAccessDesc = CUmemAccessDesc_st { location: CUmemLocation, flags: CUmemAccess_flags }
    CUmemAllocationProp = CUmemAllocationProp_st {
        type_: CUmemAllocationType, requestedHandleTypes: CUmemAllocationHandleType,
        location: CUmemLocation, win32HandleMetaData: *mut c_void, allocFlags: [u8; 8],
    }
    CUmemPoolProps = CUmemPoolProps_st {
        allocType: CUmemAllocationType, handleTypes: CUmemAllocationHandleType,
        location: CUmemLocation, win32SecurityAttributes: *mut c_void, maxSize: usize, usage: u16,
        reserved: [u8; 54],
    }
    CUmulticastObjectProp = CUmulticastObjectProp_st {
        numDevices: c_uint, size: usize, handleTypes: c_ulonglong, flags: c_ulonglong,
    }
}

/// The value of a launch attribute.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub union CUlaunchAttributeValue {
    /// The whole value.
    pub pad: [c_char; 64],
    /// Non-zero for a cooperative launch.
    pub cooperative: c_int,
    /// The blocks of a cluster along x, y and z.
    pub clusterDim: [c_uint; 3],
    /// Non-zero to let the kernel overlap the end of the one before it.
    pub programmaticStreamSerializationAllowed: c_int,
    /// The kernel's priority.
    pub priority: c_int,
}
