//! From the descriptions of a launch's arguments to an enqueued kernel. Nothing here is generic, and
//! once a specialisation is loaded nothing allocates.

use super::grid::{self, Grid};
use super::request::{EQUALS_ONE, Image, Request, Target};
use super::symbols::Symbols;
use super::{CompileOptions, Settings};
use crate::error::{Error, Result, kernel_launch_error};
use crate::signature::Signature;
use crate::tensor::layout::span;
use cuda_async::device_context::FunctionKey;
use cuda_async::device_operation::ExecutionContext;
use cuda_core::argument::{Description, Strided};
use cuda_core::{
    Access, CudaContext, DTypeId, Function, IntoResult, LaunchConfig, LaunchOptions, sys,
};
use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

/// One entry, and its specialisations that have been loaded.
pub struct Kernel {
    signature: &'static Signature,
    /// A list with a node for each context. Like the kernels, the nodes are never freed.
    contexts: OnceLock<Box<InContext>>,
}

struct InContext {
    context: Arc<CudaContext>,
    target: Target,
    slots: RwLock<HashMap<Request, &'static Slot, BuildHasherDefault<QuickHasher>>>,
    next: OnceLock<Box<InContext>>,
}

/// The standard hasher took a quarter of a launch's time, to resist keys that no program has.
#[derive(Default)]
struct QuickHasher(u64);

impl Hasher for QuickHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        let rest = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        for word in words.iter().copied().map(u64::from_ne_bytes).chain([rest]) {
            self.0 = (self.0 ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Default)]
struct Slot {
    loaded: OnceLock<Loaded>,
    /// Held while loading, so that threads do not load a module each.
    loading: Mutex<()>,
}

struct Loaded {
    image: &'static Image,
    function: Function,
}

static LOADS: AtomicU64 = AtomicU64::new(0);

/// How many specialisations this process has compiled, or taken from the disk cache, and loaded.
pub fn jit_compile_count() -> u64 {
    LOADS.load(Ordering::Relaxed)
}

/// Room for one launch, which each thread keeps for the next.
#[derive(Default)]
struct Scratch {
    known: Vec<Option<i32>>,
    request: Request,
    words: Vec<u64>,
    params: Vec<*mut c_void>,
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

impl Scratch {
    #[inline]
    fn push(&mut self, word: u64, cap: u32) {
        self.words.push(word);
        self.request.facts.push(word.trailing_zeros().min(cap) as u8);
    }

    /// `piece` is empty for an input.
    fn push_tensor(&mut self, tensor: &Strided<'_>, piece: &[usize], cap: u32) {
        self.push(tensor.memory.map_or(0, |memory| memory.address()) + tensor.offset, cap);
        for (axis, &extent) in tensor.shape.iter().enumerate() {
            // To know that the pieces fit exactly is worth a kernel: it needs no masks.
            let whole = piece.get(axis).filter(|&&piece| (extent as usize).is_multiple_of(piece));
            self.push(extent as u64, cap.max(whole.map_or(0, |piece| piece.trailing_zeros())));
        }
        for &stride in tensor.strides {
            self.push(stride as u64, cap);
            if stride == 1 {
                *self.request.facts.last_mut().expect("it was just pushed") = EQUALS_ONE;
            }
        }
        for &extent in piece {
            self.push(extent as u64, 30);
        }
        self.request.wide |= span(tensor.shape, tensor.strides) > i32::MAX as u64;
    }

    fn push_argument(&mut self, argument: &Description<'_>, cap: u32) {
        use DTypeId::*;
        match argument {
            Description::Input(tensor) => self.push_tensor(tensor, &[], cap),
            Description::Output(tensor, pieces) => self.push_tensor(tensor, pieces.shape, cap),
            Description::Pointer(_, address) => self.push(*address, cap),
            // All or nothing, so that a counter does not cause a compile for each power of two.
            Description::Scalar(I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64, bits) => {
                self.push(*bits, if bits.trailing_zeros() >= cap { cap } else { 0 })
            }
            Description::Scalar(_, bits) => self.push(*bits, 0),
        }
    }
}

impl Kernel {
    /// An entry of which nothing is loaded yet.
    pub const fn new(signature: &'static Signature) -> Self {
        Self { signature, contexts: OnceLock::new() }
    }

    fn refuse(&self, why: &str) -> Error {
        let Signature { module, name, .. } = self.signature;
        kernel_launch_error(&format!("cannot launch kernel `{module}::{name}`: {why}"))
    }

    fn in_context(&self, context: &Arc<CudaContext>) -> Result<&InContext> {
        let mut link = &self.contexts;
        loop {
            let node = match link.get() {
                Some(node) => node,
                None => {
                    let target = target_of(context)?;
                    let (context, slots, next) =
                        (context.clone(), RwLock::default(), OnceLock::new());
                    link.get_or_init(|| Box::new(InContext { context, target, slots, next }))
                }
            };
            if node.context == *context {
                return Ok(node);
            }
            link = &node.next;
        }
    }

    /// Checks a launch, and fills `scratch` with its words and its request. The grid is left out
    /// if it is not needed and cannot be found.
    fn plan(
        &self,
        scratch: &mut Scratch,
        sm: u32,
        arguments: &[Description<'_>],
        settings: &Settings,
    ) -> Result<Result<Grid, String>, String> {
        let signature = self.signature;
        let request = &mut scratch.request;
        request.symbols.clear();
        request.facts.clear();
        scratch.words.clear();

        let mut symbols =
            Symbols::new(signature, settings.generics.as_deref(), &mut scratch.known)?;
        symbols.learn(arguments)?;
        symbols.finish(&mut request.symbols)?;
        let names = signature.params.iter().map(|param| param.name);
        let grid = grid::choose(settings.grid, names.zip(arguments));
        if arguments.iter().any(|argument| matches!(argument, Description::Output(..))) {
            grid.clone()?;
        }

        request.grid = settings.grid.filter(|_| settings.bake_grid).unwrap_or_default();
        request.wide = false;
        request.options = settings.options.clone();
        request.want_ir = signature.print_ir || signature.dump_mlir_dir.is_some();
        let cap = CompileOptions::or_hints(&settings.options, signature, sm).divisibility_cap();
        for argument in arguments {
            scratch.push_argument(argument, cap);
        }
        Ok(grid)
    }

    pub(super) fn launch(
        &self,
        context: &ExecutionContext,
        arguments: &[Description<'_>],
        settings: &Settings,
    ) -> Result<()> {
        let mut scratch = SCRATCH.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let outcome = self.launch_with(&mut scratch, context, arguments, settings);
        _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
        outcome
    }

    fn launch_with(
        &self,
        scratch: &mut Scratch,
        context: &ExecutionContext,
        arguments: &[Description<'_>],
        settings: &Settings,
    ) -> Result<()> {
        let stream = context.stream();
        let home = self.in_context(stream.context())?;
        let grid = self.plan(scratch, home.target.sm, arguments, settings).flatten();
        let grid = grid.map_err(|why| self.refuse(&why))?;
        if grid.contains(&0) {
            return Ok(());
        }
        let Loaded { image, function } = home.load(self.signature, &scratch.request)?;
        image.check(&scratch.words, &grid).map_err(|why| self.refuse(&why))?;

        let submission = stream.submit();
        for (param, argument) in self.signature.params.iter().zip(arguments) {
            let (tensor, access) = match argument {
                Description::Input(tensor) => (tensor, Access::Read),
                Description::Output(tensor, _) => (tensor, Access::Write),
                Description::Pointer(..) => {
                    context.note_untracked_work();
                    continue;
                }
                Description::Scalar(..) => continue,
            };
            let no_memory = || {
                self.refuse(&format!("`{}` is from `api::meta`, and has no elements", param.name))
            };
            tensor.memory.ok_or_else(no_memory)?.device_arg(&submission, access)?;
        }
        scratch.params.clear();
        scratch.params.extend(scratch.words.iter_mut().map(|word| std::ptr::from_mut(word).cast()));
        let config = LaunchConfig {
            grid_dim: grid.into(),
            block_dim: (image.threads, 1, 1),
            shared_mem_bytes: image.shared_bytes,
        };
        // SAFETY: the kernel was compiled for these words, which were checked against its signature.
        Ok(unsafe {
            submission.launch(function, &config, LaunchOptions::default(), &mut scratch.params)
        }?)
    }

    pub(super) fn specialize(
        &'static self,
        context: &ExecutionContext,
        arguments: &[Description<'_>],
        settings: &Settings,
    ) -> Result<Specialization> {
        let home = self.in_context(context.get_cuda_context())?;
        let mut scratch = Scratch::default();
        // To compile takes no grid, unless the partitions need one.
        _ = self
            .plan(&mut scratch, home.target.sm, arguments, settings)
            .map_err(|why| self.refuse(&why))?;
        Ok(Specialization(TileFunctionKey {
            signature: self.signature,
            home,
            request: scratch.request,
        }))
    }
}

fn target_of(context: &CudaContext) -> Result<Target> {
    let (major, minor) = context.compute_capability()?;
    let mut driver = 0;
    // SAFETY: the pointer is to a local.
    unsafe { sys::cuDriverGetVersion(&mut driver) }.result()?;
    Ok(Target { sm: (10 * major + minor) as u32, driver: driver as u32 })
}

impl InContext {
    fn find(&self, request: &Request) -> Option<&'static Slot> {
        self.slots.read().unwrap_or_else(PoisonError::into_inner).get(request).copied()
    }

    #[inline]
    fn load(&self, signature: &Signature, request: &Request) -> Result<&'static Loaded> {
        match self.find(request).and_then(|slot| slot.loaded.get()) {
            Some(loaded) => Ok(loaded),
            None => self.load_anew(signature, request),
        }
    }

    #[cold]
    fn load_anew(&self, signature: &Signature, request: &Request) -> Result<&'static Loaded> {
        let mut slots = self.slots.write().unwrap_or_else(PoisonError::into_inner);
        let slot = *slots.entry(request.clone()).or_insert_with(|| Box::leak(Box::default()));
        drop(slots);
        let _loading = slot.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = slot.loaded.get() {
            return Ok(loaded);
        }
        let image = request.compile(signature, self.target)?;
        show_ir(signature, image);
        let function =
            self.context.load_module_from_ptx_src(image.ptx())?.load_function(image.entry())?;
        if image.shared_bytes > 0 {
            function.set_max_dynamic_shared_memory_bytes(image.shared_bytes)?;
        }
        LOADS.fetch_add(1, Ordering::Relaxed);
        Ok(slot.loaded.get_or_init(|| Loaded { image, function }))
    }
}

/// Does what the entry's `print_ir` and `dump_mlir_dir` ask. A failure does not stop the launch.
fn show_ir(signature: &Signature, image: &Image) {
    if signature.print_ir {
        println!("{}", image.ir());
    }
    if let Some(folder) = signature.dump_mlir_dir {
        let mut hasher = DefaultHasher::new();
        image.ir().hash(&mut hasher);
        let name = format!("{}_{}_{:016x}.mlir", signature.module, signature.name, hasher.finish());
        let path = std::path::Path::new(folder).join(name);
        if let Err(error) =
            std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, image.ir()))
        {
            eprintln!("rutile: cannot write {}: {error}", path.display());
        }
    }
}

/// Names one specialisation of one entry in one context, within this process.
#[derive(Clone)]
pub struct TileFunctionKey {
    signature: &'static Signature,
    home: &'static InContext,
    request: Request,
}

impl PartialEq for TileFunctionKey {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.home, other.home) && self.request == other.request
    }
}

impl Eq for TileFunctionKey {}

impl Hash for TileFunctionKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.signature.section, self.home.target, &self.request).hash(state);
    }
}

impl FunctionKey for TileFunctionKey {}

impl std::fmt::Debug for TileFunctionKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Signature { module, name, .. } = self.signature;
        write!(f, "{module}::{name} on device {}: {:?}", self.home.context.ordinal(), self.request)
    }
}

/// Whether the kernel of `key` is loaded.
pub fn contains_cuda_function(key: &TileFunctionKey) -> bool {
    key.home.find(&key.request).is_some_and(|slot| slot.loaded.get().is_some())
}

/// The specialisation that a launch would use.
#[derive(Clone, Debug)]
pub struct Specialization(TileFunctionKey);

impl Specialization {
    /// Its key among the loaded kernels.
    pub fn l1_cache_key(&self) -> &TileFunctionKey {
        &self.0
    }

    /// The same, by value.
    pub fn into_l1_cache_key(self) -> TileFunctionKey {
        self.0
    }

    /// Its key in the disk cache.
    pub fn l2_cache_key(&self) -> Result<String, crate::error::JITError> {
        self.0.request.key(self.0.signature, self.0.home.target)
    }

    pub(super) fn load(&self) -> Result<()> {
        self.0.home.load(self.0.signature, &self.0.request).map(drop)
    }
}
