//! `gpu_printf!`: a Rust-style format becomes one for the driver's `vprintf`.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, LitStr, Result, Token};

/// `vprintf` takes no more.
const MAX_ARGUMENTS: usize = 32;

pub struct Call {
    format: LitStr,
    arguments: Vec<Expr>,
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Self> {
        let (format, mut arguments) = (input.parse()?, Vec::new());
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            arguments.push(input.parse()?);
        }
        Ok(Self { format, arguments })
    }
}

/// How an argument is passed.
enum Slot {
    /// As its type asks, which also chooses the letter at this position of the format.
    ByType(usize),
    Cast(TokenStream),
    Text,
}

/// The C format, and a slot for each argument.
fn translate(mut rest: &str) -> std::result::Result<(String, Vec<Slot>), String> {
    let (mut format, mut slots) = (String::new(), Vec::new());
    while let Some(next) = rest.chars().next() {
        if rest.starts_with("{{") || rest.starts_with("}}") {
            format.push(next);
            rest = &rest[2..];
        } else if next == '{' {
            let (inside, after) = rest[1..].split_once('}').ok_or("a `{` is never closed")?;
            placeholder(inside, &mut format, &mut slots)
                .ok_or(format!("`{{{inside}}}` is not of the form `{{:[flags][width][.precision][type]}}`, with a type among d i u x X o p e E f g G a A c s"))?;
            rest = after;
        } else if next == '}' || next == '\0' {
            return Err("a format cannot hold a zero byte or a lone `}`; write `}}`".into());
        } else {
            format.extend(std::iter::repeat_n(next, if next == '%' { 2 } else { 1 }));
            rest = &rest[next.len_utf8()..];
        }
    }
    Ok((format, slots))
}

fn placeholder(inside: &str, format: &mut String, slots: &mut Vec<Slot>) -> Option<()> {
    let spec = if inside.is_empty() { inside } else { inside.strip_prefix(':')? };
    let letter = spec.chars().next_back().filter(char::is_ascii_alphabetic);
    let layout = &spec[..spec.len() - usize::from(letter.is_some())];
    let numbers = layout.trim_start_matches(['-', '+', ' ', '#', '0']);
    for number in numbers.splitn(2, '.') {
        if number == "*" {
            slots.push(Slot::Cast(quote!(i32)));
        } else if !number.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
    }
    let (length, slot) = match letter {
        None => ("l", Slot::ByType(format.len() + layout.len() + 2)),
        Some('d' | 'i') => ("ll", Slot::Cast(quote!(i64))),
        Some('u' | 'x' | 'X' | 'o') => ("ll", Slot::Cast(quote!(u64))),
        Some('p') => ("", Slot::Cast(quote!(u64))),
        Some('e' | 'E' | 'f' | 'g' | 'G' | 'a' | 'A') => ("", Slot::Cast(quote!(f64))),
        Some('c') => ("", Slot::Cast(quote!(i32))),
        Some('s') => ("", Slot::Text),
        Some(_) => return None,
    };
    format.push_str(&format!("%{layout}{length}{}", letter.unwrap_or('d')));
    slots.push(slot);
    Some(())
}

pub fn expand(Call { format: literal, arguments }: Call) -> Result<TokenStream> {
    let refuse = |message: String| Error::new(literal.span(), message);
    let (format, slots) = translate(&literal.value()).map_err(refuse)?;
    if slots.len() != arguments.len() || slots.len() > MAX_ARGUMENTS {
        return Err(refuse(format!(
            "the format takes {} arguments and {} are given; at most {MAX_ARGUMENTS} are allowed",
            slots.len(),
            arguments.len()
        )));
    }
    let module = quote!(::cuda_device::debug::printing);
    let types: Vec<_> = (0..slots.len()).map(|i| format_ident!("T{i}")).collect();
    let names: Vec<_> = (0..slots.len()).map(|i| format_ident!("value{i}")).collect();
    let (mut letters, mut values) = (Vec::new(), Vec::new());
    for ((slot, argument), own) in slots.iter().zip(&arguments).zip(&types) {
        if let Slot::ByType(at) = slot {
            letters.push(quote!(format[#at] = <#own as #module::Argument>::LETTER;));
        }
        values.push(match slot {
            Slot::ByType(_) => quote!(#module::Widen::widen(#argument)),
            Slot::Cast(to) => quote!((#argument) as #to),
            Slot::Text => quote!(::core::concat!(#argument, "\0").as_ptr() as u64),
        });
    }
    let bytes = Literal::byte_string(format!("{format}\0").as_bytes());
    Ok(quote!({
        #[inline(always)]
        #[allow(unused_mut, clippy::too_many_arguments)]
        fn __rutile_printf<#(#types: #module::Argument),*>(#(#names: #types),*) -> i32 {
            #[repr(C)]
            struct Packed<#(#types),*>(#(#types),*);
            let format: &'static [u8] = &const { let mut format = *#bytes; #(#letters)* format };
            // SAFETY: the format was made for exactly these arguments.
            unsafe { #module::print(format, &Packed(#(#names),*)) }
        }
        #[allow(clippy::unnecessary_cast, clippy::char_lit_as_u8)]
        let count = __rutile_printf(#(#values),*);
        count
    }))
}

#[cfg(test)]
mod tests {
    use super::translate;

    #[test]
    fn formats_become_those_of_c() {
        let (format, slots) = translate("{{é}} 5% {} {:#06x} {:-*.2f} {:s}").unwrap();
        assert_eq!((format.as_str(), slots.len()), ("{é} 5%% %ld %#06llx %-*.2f %s", 5));
    }

    #[test]
    fn malformed_formats_are_refused() {
        for format in ["{", "}", "{name}", "{:n}", "{:1.2.3}", "{:%s}", "\0"] {
            assert!(translate(format).is_err(), "{format}");
        }
    }
}
