//! Compiles a tile kernel for a named architecture, with no GPU and no arguments.

use crate::error::JITError;
use crate::launch::CompileOptions;
use crate::launch::options::parse_arch;
use crate::launch::request::{EQUALS_ONE, Image, Request, Target, cannot_compile};
use crate::launch::symbols::Symbols;
pub use crate::signature::Module;
use crate::signature::{Param, ParamKind, Signature};
use crate::tensor::{DivHint, SpecializationBits};
use std::collections::BTreeMap;

/// Where a kernel's bounds checks ended up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CheckPlacementCounts {
    /// Proved never to fail.
    pub discharged: u32,
    /// Made at the launch, or before a loop.
    pub hoisted: u32,
    /// Made at the access.
    pub in_place: u32,
}

/// A compiled kernel.
#[derive(Clone, Copy, Debug)]
pub struct CompileArtifacts(&'static Image);

impl CompileArtifacts {
    /// The kernel in Rutile's `tile` dialect of MLIR.
    pub fn ir_text(&self) -> String {
        self.0.ir().to_owned()
    }

    /// The kernel as PTX.
    pub fn ptx(&self) -> &str {
        self.0.ptx()
    }

    /// Where the bounds checks ended up.
    pub fn check_counts(&self) -> CheckPlacementCounts {
        let Image { checks_proved, checks_moved, checks_in_kernel, .. } = *self.0;
        CheckPlacementCounts {
            discharged: checks_proved,
            hoisted: checks_moved,
            in_place: checks_in_kernel,
        }
    }
}

/// The settings of one compile. Nothing is assumed of a parameter that they do not name.
#[derive(Clone, Debug)]
pub struct KernelCompiler {
    module: Module,
    names: (String, String),
    target: String,
    generics: Vec<String>,
    strides: BTreeMap<String, Vec<i32>>,
    specs: BTreeMap<String, SpecializationBits>,
    hints: BTreeMap<String, DivHint>,
    grid: (u32, u32, u32),
    options: CompileOptions,
}

fn by_name<T, U>(pairs: &[(&str, T)], own: impl Fn(&T) -> U) -> BTreeMap<String, U> {
    pairs.iter().map(|(name, value)| (name.to_string(), own(value))).collect()
}

impl KernelCompiler {
    /// Compiles entry `function_name` of the module whose `__module_ast_self` is given.
    pub fn new(module: impl Fn() -> Module, module_name: &str, function_name: &str) -> Self {
        Self {
            module: module(),
            names: (module_name.to_owned(), function_name.to_owned()),
            target: "sm_80".to_owned(),
            generics: Vec::new(),
            strides: BTreeMap::new(),
            specs: BTreeMap::new(),
            hints: BTreeMap::new(),
            grid: (0, 0, 0),
            options: CompileOptions::default(),
        }
    }

    /// Sets the architecture. It is `sm_80` unless set.
    pub fn target(self, gpu_name: &str) -> Self {
        Self { target: gpu_name.to_owned(), ..self }
    }

    /// Gives every generic parameter, as [`TileKernel::generics`](crate::launch::TileKernel) does.
    pub fn generics(self, generics: Vec<String>) -> Self {
        Self { generics, ..self }
    }

    /// Gives the strides of tensor parameters. Only those that are 1 are assumed.
    pub fn strides(self, strides: &[(&str, &[i32])]) -> Self {
        Self { strides: by_name(strides, |strides| strides.to_vec()), ..self }
    }

    /// Gives what may be assumed of tensor parameters.
    pub fn spec_args(self, specs: &[(&str, SpecializationBits)]) -> Self {
        Self { specs: by_name(specs, Clone::clone), ..self }
    }

    /// Gives what divides integer and pointer parameters.
    pub fn scalar_hints(self, hints: &[(&str, DivHint)]) -> Self {
        Self { hints: by_name(hints, Clone::clone), ..self }
    }

    /// Bakes the grid in.
    pub fn grid(self, grid: (u32, u32, u32)) -> Self {
        Self { grid, ..self }
    }

    /// Overrides the entry's hints.
    pub fn options(self, options: CompileOptions) -> Self {
        Self { options, ..self }
    }

    /// The key that [`Self::compile`] uses in the disk cache.
    pub fn l2_cache_key(self) -> Result<String, JITError> {
        let (signature, request, target) = self.resolve()?;
        request.key(signature, target)
    }

    /// Compiles.
    pub fn compile(self) -> Result<CompileArtifacts, JITError> {
        let (signature, request, target) = self.resolve()?;
        request.compile(signature, target).map(CompileArtifacts)
    }

    fn resolve(&self) -> Result<(&'static Signature, Request, Target), JITError> {
        let (module, name) = &self.names;
        let entries = self.module.entries;
        let named = |entry: &&&Signature| {
            entry.name == name && [entry.module, self.module.name].contains(&&**module)
        };
        let signature = *entries.iter().find(named).ok_or_else(|| {
            let known: Vec<_> =
                entries.iter().map(|entry| format!("{}::{}", entry.module, entry.name)).collect();
            JITError::Generic(format!("there is no entry `{module}::{name}` among {known:?}"))
        })?;
        let build = || {
            let sm = parse_arch(&self.target)
                .ok_or_else(|| format!("{:?} is no architecture, such as sm_80", self.target))?;
            let (grid, options) = (self.grid.into(), self.options.clone());
            let mut request = Request { grid, options, want_ir: true, ..Request::default() };
            Symbols::new(signature, Some(&self.generics), &mut Vec::new())?
                .finish(&mut request.symbols)?;
            let cap = self.options.or_hints(signature, sm).divisibility_cap();
            request.facts.extend(signature.params.iter().flat_map(|param| self.facts(param, cap)));
            Ok((signature, request, Target { sm, driver: 0 }))
        };
        build().map_err(|why: String| cannot_compile(signature, &why))
    }

    fn facts(&self, param: &Param, cap: u32) -> Vec<u8> {
        let fact = |hint: Option<&DivHint>| {
            hint.map_or(0, |hint| hint.divisor.trailing_zeros().min(cap) as u8)
        };
        let rank = match param.kind {
            ParamKind::Scalar(_) | ParamKind::Pointer(_) => {
                return vec![fact(self.hints.get(param.name))];
            }
            ParamKind::Input { shape: axes, .. }
            | ParamKind::Output { piece: axes, .. }
            | ParamKind::Mapped { piece: axes, .. } => axes.len(),
        };
        let spec = self.specs.get(param.name).cloned().unwrap_or_default();
        let strides = self.strides.get(param.name).map_or(&[][..], Vec::as_slice);
        let mut facts = vec![0; param.kind.words()];
        facts[0] = fact(Some(&spec.base_ptr_div));
        for axis in 0..rank {
            let is_one = strides.get(axis) == Some(&1) || spec.stride_one.get(axis) == Some(&true);
            facts[1 + axis] = fact(spec.shape_div.get(axis));
            facts[1 + rank + axis] =
                if is_one { EQUALS_ONE } else { fact(spec.stride_div.get(axis)) };
        }
        facts
    }
}
