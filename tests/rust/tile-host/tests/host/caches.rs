//! The caches of compiled kernels. The counters are the process's, so each test has its own.

use crate::*;
use cutile::compile_api::KernelCompiler;
use cutile::jit_cache::{self, FileSystemJitStore, JitStore};
use cutile::tile_kernel::{
    TileFunctionKey, contains_cuda_function, get_kernel_cache, jit_compile_count,
};
use host_tests::{assert_refused, isolated, rerun, role};
use std::io;

fn double(rows: usize) {
    let x = api::ones::<f32>(&[rows, 16]);
    let launch = kernels::scale(api::zeros(&[rows, 16]).partition([1, 16]), x, 2.0);
    assert_eq!(download(launch.first().unpartition()), vec![2.0; rows * 16]);
}

fn compiler_is_loaded() -> bool {
    std::fs::read_to_string("/proc/self/maps").unwrap().contains("librutile_jit")
}

#[test]
fn the_second_process_runs_no_compiler_unless_the_entry_is_damaged() {
    if let Some(role) = role() {
        double(16);
        assert_eq!(compiler_is_loaded(), role == "cold");
        assert_eq!(jit_cache::jit_disk_hit_count(), u64::from(role == "warm"));
        return;
    }
    let folder = scratch("processes");
    let run = |role| rerun(role, &[("RUTILE_CACHE_DIR", folder.to_str().unwrap())]);
    run("cold");
    run("warm");
    let inside =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().map(|item| item.unwrap().path());
    let [entry] = &inside(folder.join("jit")).flat_map(inside).collect::<Vec<_>>()[..] else {
        panic!("expected one entry")
    };
    std::fs::write(entry, &std::fs::read(entry).unwrap()[..200]).unwrap();
    run("cold");
    run("warm");
}

#[test]
fn racing_threads_and_like_shapes_share_one_compile() {
    isolated(&[], || {
        jit_cache::disable();
        std::thread::scope(|threads| {
            for n in 1..=6 {
                threads.spawn(move || double(16 * n));
            }
        });
        assert_eq!((jit_cache::jit_backend_compile_count(), jit_compile_count()), (1, 1));
        assert_eq!(jit_cache::stats(), Default::default());
    });
}

#[test]
fn shapes_alone_compile_the_kernel_that_real_tensors_use() {
    isolated(&[], || {
        let store = Arc::new(FileSystemJitStore::new(scratch("meta")).unwrap());
        jit_cache::enable(store.clone());
        let shape_only = || api::meta::<f32>(&[16, 16]);
        let launch = || kernels::scale(shape_only().partition([1, 16]), shape_only(), 0.0);
        let (loaded, stored) = (launch().l1_cache_key().unwrap(), launch().l2_cache_key().unwrap());
        let present = || (contains_cuda_function(&loaded), store.contains(&stored).unwrap());
        assert_eq!((present(), compiler_is_loaded()), ((false, false), false));
        launch().compile().unwrap();
        assert_eq!(present(), (true, true));
        assert_refused(launch().sync(), &["`y`", "api::meta"]);
        double(16);
        assert_eq!(jit_compile_count(), 1);
        let described = |piece: &str| {
            let spec = shape_only().sync().unwrap().spec().clone();
            let key = TileFunctionKey::builder("kernels", "scale")
                .generics(["f32", "1", piece].map(String::from).into());
            key.spec_args(vec![("x".into(), spec.clone()), ("y".into(), spec)]).build()
        };
        assert!(
            contains_cuda_function(&described("16")) && !contains_cuda_function(&described("8"))
        );

        store.clear().unwrap();
        assert_eq!((present(), get_kernel_cache().len()), ((true, false), 1));
        get_kernel_cache().clear();
        assert_eq!(present(), (false, false));
        double(16);
    });
}

#[test]
fn a_broken_store_fails_no_launch() {
    struct Broken;
    impl JitStore for Broken {
        fn get(&self, _: &str) -> io::Result<Option<Vec<u8>>> {
            panic!("the store's own fault")
        }

        fn put(&self, _: &str, _: &[u8]) -> io::Result<()> {
            Err(io::ErrorKind::StorageFull.into())
        }

        fn delete(&self, _: &str) -> io::Result<()> {
            Err(io::ErrorKind::ReadOnlyFilesystem.into())
        }

        fn clear(&self) -> io::Result<()> {
            self.delete("")
        }
    }
    isolated(&[], || {
        jit_cache::enable(Arc::new(Broken));
        double(16);
        assert_eq!(jit_cache::stats().io_errors, 2);
    });
}

#[test]
fn a_named_target_needs_no_device() {
    isolated(&[("RUTILE_DEVICE", "none")], || {
        jit_cache::disable();
        let compiler = |name| KernelCompiler::new(kernels::__module_ast_self, "kernels", name);
        let compiled = compiler("count").target("sm_75").compile().unwrap();
        assert!(
            compiled.ptx().contains(".target sm_75") && compiled.ir_text().contains("tile.store")
        );
        assert_refused(compiler("absent").compile(), &["kernels::absent", "kernels::count"]);
        assert_refused(compiler("count").target("gfx90a").compile(), &["gfx90a"]);
        assert_refused(compiler("count").target("sm_12").compile(), &["12"]);
    });
}
