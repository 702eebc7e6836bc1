//! A specialisation that is described by hand, and not found from a launch's arguments.

use super::CompileOptions;
use super::grid::Grid;
use super::request::{EQUALS_ONE, Request};
use super::symbols::Symbols;
use crate::error::JITError;
use crate::signature::{Module, Param, ParamKind, Signature};
use crate::tensor::{DivHint, SpecializationBits};
use std::collections::BTreeMap;

/// The maps are by the name of a parameter. Nothing is assumed of one that they lack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Assumptions {
    pub(crate) generics: Vec<String>,
    pub(crate) strides: BTreeMap<String, Vec<i32>>,
    pub(crate) specs: BTreeMap<String, SpecializationBits>,
    pub(crate) hints: BTreeMap<String, DivHint>,
    pub(crate) grid: Grid,
    pub(crate) options: CompileOptions,
}

/// The entry `name`, in `module` or in its submodule `within`.
pub(crate) fn find_entry(
    module: Module,
    within: &str,
    name: &str,
) -> Result<&'static Signature, JITError> {
    let entries = module.entries.iter().copied();
    let named =
        |entry: &&Signature| entry.name == name && [entry.module, module.name].contains(&within);
    entries.clone().find(named).ok_or_else(|| {
        let known: Vec<_> =
            entries.map(|entry| format!("{}::{}", entry.module, entry.name)).collect();
        JITError::Generic(format!("there is no entry `{within}::{name}` among {known:?}"))
    })
}

impl Assumptions {
    pub(crate) fn request(
        &self,
        signature: &'static Signature,
        sm: u32,
    ) -> Result<Request, String> {
        let mut request =
            Request { grid: self.grid, options: self.options.clone(), ..Request::default() };
        request.want_ir = signature.print_ir || signature.dump_mlir_dir.is_some();
        Symbols::new(signature, Some(&self.generics), &mut Vec::new())?
            .finish(&mut request.symbols)?;
        let cap = self.options.or_hints(signature, sm).divisibility_cap();
        request.facts.extend(signature.params.iter().flat_map(|param| self.facts(param, cap)));
        Ok(request)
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
