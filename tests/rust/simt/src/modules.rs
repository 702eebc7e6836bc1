//! Kernels across crates and modules, and instances that must not be mixed up.

use crate::{Gpu, blocks, on_device, same_as_host};
use cuda_core::DeviceCopy;
use cuda_host::CudaKernel;

#[cuda_host::cuda_module]
mod kernels {
    use cuda_device::{DisjointSlice, device, kernel, thread};

    static mut LAUNCHES: u32 = 40;

    #[device]
    fn own_index() -> u32 {
        thread::index_1d().get() as u32
    }

    #[kernel]
    pub fn namesake(mut out: DisjointSlice<u32>) {
        if let Some((value, _)) = out.get_mut_indexed() {
            *value = 2 + own_index();
        }
    }

    #[cfg(any())]
    #[kernel]
    pub fn absent(_: NoSuchType) {}

    #[kernel(u8, f64)]
    pub fn size<T>(mut out: DisjointSlice<u32>) {
        if let Some((value, _)) = out.get_mut_indexed() {
            *value = size_of::<T>() as u32;
        }
    }

    pub mod inner {
        #[cuda_device::kernel]
        pub fn zählen(out: &mut [u32]) {
            // SAFETY: one thread runs at a time.
            unsafe {
                super::LAUNCHES += 1;
                out[0] = super::LAUNCHES;
            }
        }
    }
}

#[test]
fn a_librarys_generic_kernel_takes_our_type() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    struct Clock(u8);
    impl std::ops::Add for Clock {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self((self.0 + other.0) % 12)
        }
    }
    let gpu = Gpu::new();
    let module = simt_library::kernels::load(&gpu.context).unwrap();
    let mut clocks = gpu.upload(&[Clock(1), Clock(11)]);
    // SAFETY: any launch along x will do.
    unsafe {
        module.advance::<_, 3>(&gpu.stream, blocks(1, 32), Clock(5), &mut clocks).unwrap();
        module.advance::<_, 1>(&gpu.stream, blocks(1, 32), Clock(5), &mut clocks).unwrap();
    }
    assert_eq!(gpu.download(&clocks), [Clock(9), Clock(7)]);
}

#[test]
fn a_librarys_functions_and_statics_are_linked() {
    same_as_host(&[0usize, 7, 63], simt_library::square);
}

#[test]
fn two_closures_of_one_function_are_two_kernels() {
    assert_eq!(on_device(32, &[10u32], |x| x + 1), [11]);
    if cfg!(debug_assertions) {
        assert_eq!(on_device(32, &[10u32], |x| x + 2), [12]);
    }
    assert_eq!(on_device(32, &[10u32], |x| x + 3), [13]);
}

#[test]
fn kernels_of_one_name_stay_apart() {
    let gpu = Gpu::new();
    let (mut ours, mut theirs) = (gpu.zeros(2), gpu.zeros(2));
    // SAFETY: any launch along x will do.
    unsafe {
        kernels::load(&gpu.context)
            .unwrap()
            .namesake(&gpu.stream, blocks(1, 2), &mut ours)
            .unwrap();
        let library = simt_library::kernels::load(&gpu.context).unwrap();
        library.namesake(&gpu.stream, blocks(1, 2), &mut theirs).unwrap();
    }
    assert_eq!([gpu.download(&ours), gpu.download(&theirs)], [[2, 3], [1, 1]]);
}

#[test]
fn an_inner_module_shares_the_code_and_statics_keep_their_values() {
    let gpu = Gpu::new();
    let outer = kernels::load(&gpu.context).unwrap();
    let mut out = gpu.zeros(1);
    for expected in [41, 42] {
        let inner = kernels::inner::LoadedModule::from_parent(&outer).unwrap();
        // SAFETY: one thread.
        unsafe { inner.zählen(&gpu.stream, blocks(1, 1), &mut out) }.unwrap();
        assert_eq!(gpu.download(&out), [expected]);
    }
}

#[test]
fn instances_can_be_launched_by_name() {
    let gpu = Gpu::new();
    let module = cuda_host::load_kernel_module(&gpu.context, "simt_tests").unwrap();
    assert_eq!(kernels::__size_u8_CudaKernel::PTX_NAME, "size_u8");
    for (name, size) in [("size_u8", 1), ("size_f64", 8), (kernels::size_ptx_name::<[u16; 3]>(), 6)]
    {
        let (function, out) = (module.load_function(name).unwrap(), gpu.zeros::<u32>(1));
        let mut words = [out.cu_deviceptr(), 1];
        let mut parameters = words.each_mut().map(|word| std::ptr::from_mut(word).cast());
        // SAFETY: a slice is an address and a length.
        unsafe {
            cuda_core::launch_kernel_on_stream(
                &function,
                (1, 1, 1),
                (1, 1, 1),
                0,
                &gpu.stream,
                &mut parameters,
            )
        }
        .unwrap();
        assert_eq!(gpu.download(&out), [size]);
    }
}

#[test]
fn a_damaged_bundle_is_refused() {
    let error = cuda_core::embedded::load_bundle(&Gpu::new().context, b"RUTILE\r\nbut no more")
        .unwrap_err();
    assert!(error.to_string().contains("the kernel bundle is damaged"), "{error}");
}
