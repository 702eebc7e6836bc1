//! What `#[cutile::entry]` records about a kernel for its launcher.

use crate::error::JITError;

/// The static description of one entry.
#[derive(Debug)]
pub struct Signature {
    /// The name of the `#[cutile::module]`.
    pub module: &'static str,
    /// The name of the entry.
    pub name: &'static str,
    /// The bundle section that holds the entry's bitcode.
    pub section: &'static str,
    /// The name and the kind of each generic parameter, with arrays flattened, as in `S[0]`.
    pub generics: &'static [(&'static str, &'static str)],
    /// The parameters, in order.
    pub params: &'static [Param],
    /// What the launch planner must verify, as the JSON list that the bundle holds.
    pub preconditions: &'static str,
    /// Optimisation hints, as (architecture, key, value).
    pub hints: &'static [(&'static str, &'static str, i32)],
    /// Whether to print the tile IR when the kernel is compiled.
    pub print_ir: bool,
    /// Where to write the tile IR when the kernel is compiled.
    pub dump_mlir_dir: Option<&'static str>,
}

impl Signature {
    pub(crate) fn cannot_compile(&self, why: &str) -> JITError {
        JITError::Generic(format!("cannot compile kernel `{}::{}`: {why}", self.module, self.name))
    }
}

/// An element type or an extent, as the source gives it.
#[derive(Debug, Clone, Copy)]
pub enum Term {
    /// The name of a type.
    Type(&'static str),
    /// An extent; -1 stands for any.
    Number(i32),
    /// The generic parameter at this position.
    Symbol(usize),
    /// Arithmetic on generic parameters.
    Computed,
}

/// One parameter of an entry.
#[derive(Debug, Clone, Copy)]
pub struct Param {
    /// The name in the source.
    pub name: &'static str,
    /// What it takes.
    pub kind: ParamKind,
}

/// The type of a parameter.
#[derive(Debug, Clone, Copy)]
pub struct ParamKind {
    /// `input`, `output`, `mapped`, `scalar` or `pointer`.
    pub class: &'static str,
    /// The element type.
    pub element: Term,
    /// The shape of an input, of each block's piece of an output, or of a mapped partition's tiles.
    pub shape: &'static [Term],
    /// The shape of the groups in which a mapped partition's tiles are visited.
    pub map: &'static [Term],
    /// The kernel takes a value or an address, and then this many numbers for each axis: its
    /// extent, its stride and, unless it is an input, the extent of a piece.
    pub numbers_per_axis: usize,
}

impl ParamKind {
    /// A scalar or a pointer.
    pub(crate) const fn single(class: &'static str, element: Term) -> Self {
        Self { class, element, shape: &[], map: &[], numbers_per_axis: 0 }
    }
}

/// The entries of one `#[cutile::module]`.
#[derive(Debug, Clone, Copy)]
pub struct Module {
    /// The module's name.
    pub name: &'static str,
    /// Its entries.
    pub entries: &'static [&'static Signature],
}
