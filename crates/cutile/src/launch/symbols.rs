//! Fixes a kernel's generic parameters, and checks its arguments against its signature.

use crate::signature::{
    ELEMENT_NAMES, Element, Extent, GenericKind, ParamKind, Precondition, Signature, element_code,
};
use cuda_core::DTypeId;
use cuda_core::argument::Description;
use std::sync::LazyLock;

/// The element code of each `DTypeId`, so that a launch compares no names.
static CODES: LazyLock<Vec<Option<i32>>> =
    LazyLock::new(|| DTypeId::ALL.iter().map(|id| element_code(id.as_str())).collect());

/// The values of a kernel's generic parameters, as far as they are known.
pub(crate) struct Symbols<'a> {
    signature: &'static Signature,
    values: &'a mut Vec<Option<i32>>,
}

impl<'a> Symbols<'a> {
    /// Starts from the list that was given to `.generics(..)`, or from nothing.
    pub(crate) fn new(
        signature: &'static Signature,
        given: Option<&[String]>,
        values: &'a mut Vec<Option<i32>>,
    ) -> Result<Self, String> {
        let generics = signature.generics;
        values.clear();
        values.resize(generics.len(), None);
        let given = given.unwrap_or_default();
        if !given.is_empty() && given.len() != generics.len() {
            let names: Vec<_> = generics.iter().map(|generic| generic.name).collect();
            return Err(format!(
                "`.generics` was given {given:?}, but needs a value for each of {names:?}"
            ));
        }
        for ((value, generic), text) in values.iter_mut().zip(generics).zip(given) {
            let (parsed, wanted) = match generic.kind {
                GenericKind::Element => (element_code(text.trim()), "an element type, such as f32"),
                GenericKind::Int => (text.trim().parse().ok(), "an i32"),
                GenericKind::Bool => (parse_bool(text.trim()), "true or false"),
            };
            let name = generic.name;
            *value =
                Some(parsed.ok_or_else(|| format!("`{name}` must be {wanted}, not {text:?}"))?);
        }
        Ok(Self { signature, values })
    }

    /// Learns what it can from the arguments, which have to agree with what is known.
    pub(super) fn learn(&mut self, arguments: &[Description<'_>]) -> Result<(), String> {
        for (param, argument) in self.signature.params.iter().zip(arguments) {
            self.learn_from(&param.kind, argument)
                .map_err(|why| format!("`{}` {why}", param.name))?;
        }
        self.signature.preconditions.iter().try_for_each(|fact| self.verify(fact, arguments))
    }

    fn learn_from(&mut self, kind: &ParamKind, argument: &Description<'_>) -> Result<(), String> {
        match (*kind, *argument) {
            (ParamKind::Scalar(element), Description::Scalar(actual, _))
            | (ParamKind::Pointer(element), Description::Pointer(actual, _)) => {
                self.element(element, actual)
            }
            (ParamKind::Input { element, shape }, Description::Input(tensor)) => {
                self.element(element, tensor.element)?;
                self.extents("shape", shape, tensor.shape)
            }
            (ParamKind::Output { element, piece }, Description::Output(tensor, pieces)) => {
                if pieces.map.is_some() {
                    return Err("is a `&mut Tensor`, so its partition takes no `.map(..)`".into());
                }
                self.element(element, tensor.element)?;
                self.extents("partition shape", piece, pieces.shape)
            }
            (ParamKind::Mapped { element, piece, map }, Description::Output(tensor, pieces)) => {
                let (groups, _) =
                    pieces.map.ok_or("is mapped, so its partition needs `.map(..)`")?;
                self.element(element, tensor.element)?;
                self.extents("partition shape", piece, pieces.shape)?;
                self.extents("map shape", map, groups)
            }
            _ => Err("is given the wrong kind of argument".into()),
        }
    }

    fn element(&mut self, declared: Element, actual: DTypeId) -> Result<(), String> {
        let expected = match declared {
            Element::Fixed(name) if name == actual.as_str() => return Ok(()),
            Element::Fixed(name) => name,
            Element::Symbol(symbol) => {
                let code = CODES[actual as usize]
                    .ok_or_else(|| format!("holds {actual}, which kernels lack"))?;
                match *self.values[symbol].get_or_insert(code) {
                    known if known == code => return Ok(()),
                    known => ELEMENT_NAMES[known as usize],
                }
            }
        };
        Err(format!("holds {actual}, but the kernel expects {expected}"))
    }

    fn extents<N>(&mut self, what: &str, declared: &[Extent], actual: &[N]) -> Result<(), String>
    where
        N: Copy + TryInto<i32> + std::fmt::Debug,
    {
        let mut agrees = |(declared, &actual): (&Extent, &N)| {
            let Ok(actual) = actual.try_into() else { return false };
            let expected = match *declared {
                Extent::Fixed(number) => number,
                Extent::Symbol(symbol) => *self.values[symbol].get_or_insert(actual),
                Extent::Any => -1,
            };
            expected == actual || expected == -1
        };
        if declared.len() == actual.len() && declared.iter().zip(actual).all(&mut agrees) {
            return Ok(());
        }
        let spelled: Vec<_> = declared.iter().map(|&extent| self.spell(extent)).collect();
        Err(format!("has the {what} {actual:?}, but the kernel expects [{}]", spelled.join(", ")))
    }

    fn spell(&self, extent: Extent) -> String {
        match extent {
            Extent::Fixed(number) => number.to_string(),
            Extent::Any => "-1".into(),
            Extent::Symbol(symbol) => {
                match (self.signature.generics[symbol].name, self.values[symbol]) {
                    (name, Some(value)) => format!("{name} = {value}"),
                    (name, None) => name.into(),
                }
            }
        }
    }

    fn verify(&self, fact: &Precondition, arguments: &[Description<'_>]) -> Result<(), String> {
        let extent = |(param, axis): (usize, usize)| match arguments[param] {
            Description::Input(tensor) | Description::Output(tensor, _) => tensor
                .shape
                .get(axis)
                .copied()
                .ok_or("a precondition names an axis that is not there"),
            _ => Err("a precondition names a parameter that is no tensor"),
        };
        let name = |(param, axis): (usize, usize)| {
            format!("dim({}, {axis})", self.signature.params[param].name)
        };
        match *fact {
            Precondition::Equal { left, right } => match (extent(left)?, extent(right)?) {
                (a, b) if a == b => Ok(()),
                (a, b) => Err(format!(
                    "precondition {} == {} failed: {a} is not {b}",
                    name(left),
                    name(right)
                )),
            },
            Precondition::Multiple { dim, of } => match extent(dim)? {
                value if value.checked_rem(of) == Some(0) => Ok(()),
                value => {
                    Err(format!("precondition {} % {of} == 0 failed: it is {value}", name(dim)))
                }
            },
        }
    }

    /// Appends every value.
    pub(crate) fn finish(&self, output: &mut Vec<i32>) -> Result<(), String> {
        for (value, generic) in self.values.iter().zip(self.signature.generics) {
            output.push(value.ok_or_else(|| {
                let names: Vec<_> = self.signature.generics.iter().map(|generic| generic.name).collect();
                format!(
                    "`{}` cannot be inferred from the arguments; give `.generics(vec![..])` a value \
                     for each of {names:?}",
                    generic.name
                )
            })?);
        }
        Ok(())
    }
}

fn parse_bool(text: &str) -> Option<i32> {
    match text {
        "true" | "1" => Some(1),
        "false" | "0" => Some(0),
        _ => None,
    }
}
