//! `#[cutile::module]`: turns shapes into types, and entries into launchers.
//!
//! The bodies stay the user's own tokens, so rustc checks and compiles them and its errors point
//! at the user's lines. Only generic parameters that a launch fixes are rewritten; see `symbols`.

mod entry;
mod options;
mod symbols;

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Error, Item, ItemMod, Result};

/// Marks an inline module of tile kernels and their helpers.
///
/// Inside it, shapes are written `{ [BM, 64] }`, `const` generics of type `i32`, `bool` and
/// `[i32; N]` may be fixed at launch, and each `#[cutile::entry]` function becomes a launcher.
#[proc_macro_attribute]
pub fn module(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    expand(arguments.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// Marks a kernel inside a `#[cutile::module]`, which is what expands it.
#[proc_macro_attribute]
pub fn entry(_: proc_macro::TokenStream, _: proc_macro::TokenStream) -> proc_macro::TokenStream {
    quote!(::core::compile_error!("`#[cutile::entry]` marks a function directly in a `#[cutile::module]`");).into()
}

fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(Error::new_spanned(arguments, "`#[cutile::module]` takes no options"));
    }
    let mut module: ItemMod = syn::parse2(item)?;
    let mut rewriter = symbols::Rewriter::new(&module);
    expand_module(&mut module, &mut rewriter)?;
    rewriter.finish()?;
    // Names of constants have become names of types.
    Ok(quote!(#[allow(non_camel_case_types, clippy::upper_case_acronyms)] #module))
}

fn expand_module(module: &mut ItemMod, rewriter: &mut symbols::Rewriter) -> Result<()> {
    let Some((_, items)) = &mut module.content else {
        let message = "a `#[cutile::module]` needs its body inline: `mod name { ... }`";
        return Err(Error::new_spanned(module, message));
    };
    let hash = format!("{:016x}", entry::hash(&quote!(#(#items)*).to_string()));
    let aliases = entry::Aliases::new(items);
    let (mut generated, mut signatures) = (Vec::new(), Vec::new());
    for item in items.iter_mut() {
        match item {
            Item::Mod(inner) if inner.content.is_some() => {
                inner.attrs.retain(|attribute| !options::is_ours(attribute, "module"));
                expand_module(inner, rewriter)?;
            }
            Item::Fn(function) if function.attrs.iter().any(|a| options::is_ours(a, "entry")) => {
                let entry = entry::expand(&module.ident, function, &aliases, rewriter)?;
                generated.push(Item::Verbatim(entry.items));
                signatures.push(entry.signature);
            }
            item => rewriter.visit_item_mut(item),
        }
    }
    let name = module.ident.to_string();
    generated.push(Item::Verbatim(quote! {
        #[doc(hidden)]
        pub const _SOURCE_HASH: &str = #hash;
        #[doc(hidden)]
        #[allow(dead_code)]
        pub fn __module_ast_self() -> ::cutile::signature::Module {
            ::cutile::signature::Module { name: #name, entries: const { &[#(#signatures),*] } }
        }
    }));
    items.extend(generated);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(item: TokenStream) -> String {
        let module = quote!(mod m { #item });
        expand(TokenStream::new(), module).expect_err("it should be refused").to_string()
    }

    #[test]
    fn bad_entries_are_refused_with_their_cause() {
        let cases = [
            (
                quote!(
                    #[cutile::entry]
                    fn k() -> i32 {
                        0
                    }
                ),
                "returns nothing",
            ),
            (
                quote!(
                    #[cutile::entry]
                    async fn k() {}
                ),
                "plain function",
            ),
            (
                quote!(
                    #[cutile::entry]
                    fn k(p: *mut f32) {}
                ),
                "must be an `unsafe fn`",
            ),
            (
                quote!(
                    #[cutile::entry(unchecked_accesses = true)]
                    fn k() {}
                ),
                "must be an `unsafe fn`",
            ),
            (
                quote!(
                    #[cutile::entry(speed = 11)]
                    fn k() {}
                ),
                "unknown option",
            ),
            (
                quote!(
                    #[cutile::entry]
                    fn k<const N: usize>() {}
                ),
                "generic parameters can be",
            ),
            (
                quote!(
                    #[cutile::entry(preconditions = (dim(y, 0) % 4 == 0,))]
                    fn k() {}
                ),
                "no tensor parameter",
            ),
            (
                quote!(
                    #[cutile::entry(preconditions = (1 < 2,))]
                    fn k() {}
                ),
                "a precondition is",
            ),
            (
                quote!(
                    #[cutile::entry(optimization_hints = (sm_90 = (fast = 1,),))]
                    fn k() {}
                ),
                "unknown hint",
            ),
            (
                quote!(
                    fn f<const N: i32>(t: Tile<f32, { [N << 1] }>) {}
                ),
                "allows only",
            ),
            (
                quote!(
                    fn f<const S: [i32; 2]>(t: Tile<f32, { [S[2]] }>) {}
                ),
                "has 2 entries",
            ),
            (
                quote!(
                    fn f(t: Tile<f32, { [1, 1, 1, 1, 1, 1, 1] }>) {}
                ),
                "at most 6",
            ),
        ];
        for (item, expected) in cases {
            let message = refusal(item);
            assert!(message.contains(expected), "`{message}` lacks `{expected}`");
        }
    }
}
