//! Rewrites `const` generics as types, so that a launch can fix them after rustc has run.
//!
//! | The user writes              | rustc sees                     |
//! |------------------------------|--------------------------------|
//! | `const BM: i32`              | `BM: Extent`                   |
//! | `const S: [i32; 2]`          | `S_0: Extent, S_1: Extent`     |
//! | `Tile<f32, { [BM, 64] }>`    | `Tile<f32, (BM, Lit<64>)>`     |
//! | `Tile<f32, S>`               | `Tile<f32, (S_0, S_1)>`        |
//! | `BM` or `S[1]` as a value    | `BM::get()` or `S_1::get()`    |
//!
//! A function's shape parameter is split so that it unifies with shapes that are spelt out. That
//! of a type or a trait stays whole, as `S: Dims`, so that its uses need no knowledge of it.

use crate::options::{name, number};
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::HashMap;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    AngleBracketedGenericArguments, Error, Expr, GenericArgument, GenericParam, Generics, Ident,
    Item, ItemMod, Macro, PathArguments, Result, Stmt, Token, Type, parse_quote_spanned,
};

const MAX_RANK: usize = 6;

/// What a generic parameter stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Element,
    Int,
    Bool,
    /// `[i32; N]` as one parameter for each entry.
    Split(usize),
    /// `[i32; N]` as one parameter.
    Whole,
    /// Anything that is left to rustc.
    Other,
}

/// Classifies a type or const parameter.
pub fn kind(param: &GenericParam, split: bool) -> Kind {
    let is = |ty: &Type, name| matches!(ty, Type::Path(path) if path.path.is_ident(name));
    match param {
        GenericParam::Const(param) if is(&param.ty, "i32") => Kind::Int,
        GenericParam::Const(param) if is(&param.ty, "bool") => Kind::Bool,
        GenericParam::Const(syn::ConstParam { ty: Type::Array(array), .. })
            if is(&array.elem, "i32") =>
        {
            number(&array.len)
                .filter(|&rank| split && rank <= MAX_RANK)
                .map_or(Kind::Whole, Kind::Split)
        }
        GenericParam::Type(_) => Kind::Element,
        _ => Kind::Other,
    }
}

/// The names of the parts of a split parameter.
pub fn parts(whole: &Ident, rank: usize) -> Vec<Ident> {
    (0..rank).map(|i| format_ident!("{whole}_{i}", span = whole.span())).collect()
}

fn kinds(generics: &Generics, split: bool) -> Vec<Kind> {
    let params = generics.params.iter().filter(|param| !matches!(param, GenericParam::Lifetime(_)));
    params.map(|param| kind(param, split)).collect()
}

/// Collects the generic parameters of the module's items by name, since a literal argument for
/// one of ours has to become a type too.
struct Declarations(HashMap<Ident, Vec<Kind>>);

impl VisitMut for Declarations {
    fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
        self.0.insert(signature.ident.clone(), kinds(&signature.generics, true));
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Struct(syn::ItemStruct { ident, generics, .. })
        | Item::Enum(syn::ItemEnum { ident, generics, .. })
        | Item::Type(syn::ItemType { ident, generics, .. })
        | Item::Trait(syn::ItemTrait { ident, generics, .. }) = item
        {
            self.0.insert(ident.clone(), kinds(generics, false));
        }
        visit_mut::visit_item_mut(self, item);
    }
}

/// The same for `cutile`'s own items.
fn built_in(item: &str, position: usize) -> Kind {
    match (item, position) {
        ("load_pipelined", 0) | ("GatherScatterView", 2) => Kind::Int,
        (_, 1..) if item.starts_with("assume_") => Kind::Int,
        _ => Kind::Other,
    }
}

pub struct Rewriter {
    declarations: HashMap<Ident, Vec<Kind>>,
    scope: Vec<(Ident, Kind)>,
    error: Option<Error>,
}

impl Rewriter {
    pub fn new(module: &ItemMod) -> Self {
        let mut declarations = Declarations(HashMap::new());
        declarations.visit_item_mod_mut(&mut module.clone());
        Self { declarations: declarations.0, scope: Vec::new(), error: None }
    }

    /// Rewrites a function that is an item of a module.
    pub fn rewrite(&mut self, function: &mut syn::ItemFn) {
        self.scoped(|this| this.visit_item_fn_mut(function));
    }

    pub fn finish(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }

    fn fail(&mut self, at: impl ToTokens, message: impl std::fmt::Display) {
        self.error.get_or_insert(Error::new_spanned(at, message));
    }

    fn lookup(&self, ident: &Ident) -> Kind {
        self.scope.iter().rev().find(|(name, _)| name == ident).map_or(Kind::Other, |entry| entry.1)
    }

    fn is_symbol(&self, ident: &Ident) -> bool {
        !matches!(self.lookup(ident), Kind::Element | Kind::Other)
    }

    fn mentions_symbol(&self, tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => self.is_symbol(&ident),
            TokenTree::Group(group) => self.mentions_symbol(group.stream()),
            _ => false,
        })
    }

    /// Brings parameters into scope and rewrites them.
    fn declare(&mut self, generics: &mut Generics, split: bool) {
        for param in std::mem::take(&mut generics.params) {
            let kind = kind(&param, split);
            let constant = match param {
                GenericParam::Const(constant) if kind != Kind::Other => constant,
                other => {
                    if let GenericParam::Type(ty) = &other {
                        let element =
                            ty.bounds.to_token_stream().to_string().contains("ElementType");
                        self.scope
                            .push((ty.ident.clone(), if element { kind } else { Kind::Other }));
                    }
                    generics.params.push(other);
                    continue;
                }
            };
            let (ident, ty, span) = (&constant.ident, &constant.ty, constant.ident.span());
            let bound = match (kind, ty) {
                (Kind::Whole, Type::Array(array)) if number(&array.len).is_some() => {
                    quote_spanned!(span=> ::cutile::core::Dims<Index = #ty>)
                }
                (Kind::Whole, _) => quote_spanned!(span=> ::cutile::core::Dims),
                _ => quote_spanned!(span=> ::cutile::core::Extent),
            };
            let default = constant.default.as_ref().map(|value| {
                let value = self.shape_type(value).unwrap_or_else(|| self.extent(value));
                quote!(= #value)
            });
            let names =
                if let Kind::Split(rank) = kind { parts(ident, rank) } else { vec![ident.clone()] };
            for name in &names {
                generics.params.push(parse_quote_spanned!(span=> #name: #bound #default));
            }
            self.scope.push((ident.clone(), kind));
        }
    }

    /// The type for one entry of a shape.
    fn extent(&mut self, expr: &Expr) -> Type {
        let expr = unwrap(expr);
        if let Some(ident) =
            name(expr).filter(|ident| matches!(self.lookup(ident), Kind::Int | Kind::Bool))
        {
            return parse_quote_spanned!(ident.span()=> #ident);
        }
        if let Some(part) = self.part(expr) {
            return parse_quote_spanned!(part.span()=> #part);
        }
        if self.mentions_symbol(expr.to_token_stream()) {
            if let Expr::Binary(binary) = expr
                && let Ok(op @ ('+' | '-' | '*' | '/' | '%')) =
                    binary.op.to_token_stream().to_string().parse()
            {
                let (a, b) = (self.extent(&binary.left), self.extent(&binary.right));
                return parse_quote_spanned!(expr.span()=> ::cutile::core::Computed<#a, #op, #b>);
            }
            self.fail(expr, "a shape allows only `+`, `-`, `*`, `/` and `%` on generic parameters; pass the result as another parameter");
        }
        match expr {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(_), .. }) => {
                parse_quote_spanned!(expr.span()=> ::cutile::core::Lit<#expr>)
            }
            // The cast admits `bool`s, and the lengths that `partition` takes on the host.
            _ => parse_quote_spanned!(Span::call_site()=> ::cutile::core::Lit<{ (#expr) as i32 }>),
        }
    }

    /// The parameter that `S[1]` names.
    fn part(&mut self, expr: &Expr) -> Option<Ident> {
        let Expr::Index(index) = expr else { return None };
        let (whole, position) = (name(&index.expr)?, number(&index.index)?);
        let Kind::Split(rank) = self.lookup(whole) else { return None };
        let part = parts(whole, rank).into_iter().nth(position);
        if part.is_none() {
            self.fail(expr, format!("`{whole}` has {rank} entries"));
        }
        part
    }

    /// The entries of `[a, b]`, `[a; 2]` or a split parameter.
    fn entries(&mut self, expr: &Expr) -> Option<Vec<Type>> {
        let entries: Vec<Type> = match unwrap(expr) {
            Expr::Array(array) => array.elems.iter().map(|entry| self.extent(entry)).collect(),
            Expr::Repeat(repeat) => {
                vec![self.extent(&repeat.expr); number(&repeat.len)?.min(MAX_RANK + 1)]
            }
            other => {
                let whole = name(other)?;
                let Kind::Split(rank) = self.lookup(whole) else { return None };
                parts(whole, rank)
                    .iter()
                    .map(|part| parse_quote_spanned!(part.span()=> #part))
                    .collect()
            }
        };
        if entries.len() > MAX_RANK {
            self.fail(expr, format!("a shape has at most {MAX_RANK} axes"));
        }
        Some(entries)
    }

    fn shape_type(&mut self, expr: &Expr) -> Option<Type> {
        if let Some(whole) = name(unwrap(expr)).filter(|ident| self.lookup(ident) == Kind::Whole) {
            return Some(parse_quote_spanned!(whole.span()=> #whole));
        }
        let entries = self.entries(expr)?;
        Some(parse_quote_spanned!(expr.span()=> (#(#entries,)*)))
    }

    fn arguments(&mut self, item: &Ident, arguments: &mut AngleBracketedGenericArguments) {
        let mut position = 0;
        for mut argument in std::mem::take(&mut arguments.args) {
            let declared = match self.declarations.get(item) {
                Some(kinds) => kinds.get(position).copied().unwrap_or(Kind::Other),
                None => built_in(&item.to_string(), position),
            };
            position += usize::from(!matches!(argument, GenericArgument::Lifetime(_)));
            let value: Option<Expr> = match &argument {
                GenericArgument::Const(value) => Some(value.clone()),
                GenericArgument::Type(Type::Path(path)) => syn::parse2(path.to_token_stream()).ok(),
                _ => None,
            };
            let types = match (value, declared) {
                (Some(value), _)
                    if item == "Latency" && self.mentions_symbol(value.to_token_stream()) =>
                {
                    arguments.args.push(syn::parse_quote!(0)); // The hint has no effect.
                    continue;
                }
                (Some(value), Kind::Int | Kind::Bool) => Some(vec![self.extent(&value)]),
                (Some(value), Kind::Split(_)) => self.entries(&value),
                (None, Kind::Split(rank)) => Some(vec![syn::parse_quote!(_); rank]),
                (Some(value), _) => self.shape_type(&value).map(|ty| vec![ty]).or_else(|| {
                    let symbolic = matches!(argument, GenericArgument::Const(_))
                        && self.mentions_symbol(value.to_token_stream());
                    symbolic.then(|| vec![self.extent(&value)])
                }),
                (None, _) => None,
            };
            match types {
                Some(types) => arguments.args.extend(types.into_iter().map(GenericArgument::Type)),
                None => {
                    self.visit_generic_argument_mut(&mut argument);
                    arguments.args.push(argument);
                }
            }
        }
    }

    /// The value of a parameter.
    fn value(&self, ident: &Ident) -> Option<Expr> {
        let span = ident.span();
        Some(Expr::Verbatim(match self.lookup(ident) {
            Kind::Int => get(ident),
            Kind::Bool => {
                let value = get(ident);
                quote_spanned!(span=> #value.is_positive())
            }
            Kind::Split(rank) => {
                let values = parts(ident, rank).iter().map(get).collect::<Vec<_>>();
                quote_spanned!(span=> [#(#values),*])
            }
            Kind::Whole => quote_spanned!(span=> <#ident as ::cutile::core::Dims>::get()),
            Kind::Element | Kind::Other => return None,
        }))
    }

    /// Expands `const_shape![..]` and its relatives.
    fn shape_macro(&mut self, call: &Macro) -> Option<Expr> {
        let last = &call.path.segments.last()?.ident;
        let ty = match last.to_string().as_str() {
            "const_shape" | "shape" => Ident::new("Shape", last.span()),
            "const_array" => Ident::new("Array", last.span()),
            _ => return None,
        };
        let entries = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
        let whole =
            entries.first().filter(|_| entries.len() == 1).and_then(|only| self.shape_type(only));
        let shape =
            whole.or_else(|| self.shape_type(&parse_quote_spanned!(last.span()=> [#entries])))?;
        Some(parse_quote_spanned!(last.span()=> ::cutile::core::#ty::<#shape>::fixed()))
    }

    /// Replaces parameters in tokens of unknown syntax, taking them for values.
    fn values_in(&self, tokens: TokenStream) -> TokenStream {
        let replace = |token| match token {
            TokenTree::Ident(ident) => {
                self.value(&ident).map_or(quote!(#ident), |value| quote!(#value))
            }
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), self.values_in(group.stream()));
                inner.set_span(group.span());
                quote!(#inner)
            }
            other => quote!(#other),
        };
        tokens.into_iter().map(replace).collect()
    }

    fn replacement(&mut self, expr: &mut Expr) -> Option<Expr> {
        if let Some(part) = self.part(expr) {
            return Some(Expr::Verbatim(get(&part)));
        }
        match expr {
            Expr::Path(_) => self.value(name(expr)?),
            Expr::Macro(call) => self.shape_macro(&call.mac),
            // `Shape::<S> { dims }`: the real type also holds the extents that `S` fixes.
            Expr::Struct(literal) => {
                let last = &literal.path.segments.last()?.ident;
                let ours =
                    (last == "Shape" || last == "Array") && !self.declarations.contains_key(last);
                if !ours
                    || literal.fields.len() != 1
                    || literal.fields[0].member.to_token_stream().to_string() != "dims"
                {
                    return None;
                }
                self.visit_expr_struct_mut(literal);
                let (path, dims) = (&literal.path, &literal.fields[0].expr);
                Some(parse_quote_spanned!(path.span()=> #path::new(#dims)))
            }
            // `size_of::<T>()` would measure the stand-in for `T`.
            Expr::Call(call) => {
                let Expr::Path(function) = &*call.func else { return None };
                let last = function.path.segments.last()?;
                let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
                let element: Ident = syn::parse2(arguments.args.to_token_stream()).ok()?;
                let measures = last.ident == "size_of" || last.ident == "align_of";
                (measures && self.lookup(&element) == Kind::Element).then(|| {
                    parse_quote_spanned!(last.span()=> <#element as ::cutile::core::ElementType>::size_in_bytes())
                })
            }
            _ => None,
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let depth = self.scope.len();
        visit(self);
        self.scope.truncate(depth);
    }
}

/// The value of a parameter that has become an `Extent`.
fn get(name: &Ident) -> TokenStream {
    quote_spanned!(name.span()=> <#name as ::cutile::core::Extent>::get())
}

/// `expr` without braces or parentheses around it.
fn unwrap(expr: &Expr) -> &Expr {
    match expr {
        Expr::Block(block) => match block.block.stmts.as_slice() {
            [Stmt::Expr(inner, None)] => unwrap(inner),
            _ => expr,
        },
        Expr::Paren(inner) => unwrap(&inner.expr),
        Expr::Group(inner) => unwrap(&inner.expr),
        _ => expr,
    }
}

impl VisitMut for Rewriter {
    fn visit_item_mut(&mut self, item: &mut Item) {
        // A nested item cannot see the parameters around it.
        let outer = std::mem::take(&mut self.scope);
        match item {
            Item::Struct(syn::ItemStruct { generics, .. })
            | Item::Enum(syn::ItemEnum { generics, .. })
            | Item::Type(syn::ItemType { generics, .. })
            | Item::Trait(syn::ItemTrait { generics, .. }) => self.declare(generics, false),
            Item::Impl(block) => self.declare(&mut block.generics, true),
            _ => {}
        }
        if !matches!(item, Item::Macro(_)) {
            visit_mut::visit_item_mut(self, item);
        }
        self.scope = outer;
    }

    fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
        self.declare(&mut signature.generics, true);
        visit_mut::visit_signature_mut(self, signature);
    }

    fn visit_impl_item_mut(&mut self, item: &mut syn::ImplItem) {
        self.scoped(|this| visit_mut::visit_impl_item_mut(this, item));
    }

    fn visit_trait_item_mut(&mut self, item: &mut syn::TraitItem) {
        self.scoped(|this| visit_mut::visit_trait_item_mut(this, item));
    }

    fn visit_path_segment_mut(&mut self, segment: &mut syn::PathSegment) {
        match &mut segment.arguments {
            PathArguments::AngleBracketed(arguments) => self.arguments(&segment.ident, arguments),
            other => self.visit_path_arguments_mut(other),
        }
    }

    fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
        let mut turbofish = call.turbofish.take();
        if let Some(arguments) = &mut turbofish {
            self.arguments(&call.method, arguments);
        }
        visit_mut::visit_expr_method_call_mut(self, call);
        call.turbofish = turbofish;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match self.replacement(expr) {
            Some(replacement) => *expr = replacement,
            None => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(call) = statement
            && let Some(expr) = self.shape_macro(&call.mac)
        {
            *statement = Stmt::Expr(expr, call.semi_token);
        } else {
            visit_mut::visit_stmt_mut(self, statement);
        }
    }

    fn visit_expr_for_loop_mut(&mut self, looped: &mut syn::ExprForLoop) {
        visit_mut::visit_expr_for_loop_mut(self, looped);
        if let Expr::MethodCall(call) = &*looped.expr
            && call.method == "step_by"
            && let Expr::Range(range) = unwrap(&call.receiver)
            && matches!(range.limits, syn::RangeLimits::HalfOpen(_))
            && range.end.is_some()
        {
            let step = &call.args;
            *looped.expr = parse_quote_spanned!(call.method.span()=> ::cutile::core::__expand::step_by(#range, #step));
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            Ok(mut arguments) => {
                arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                call.tokens = quote!(#arguments);
            }
            Err(_) => call.tokens = self.values_in(call.tokens.clone()),
        }
    }
}
