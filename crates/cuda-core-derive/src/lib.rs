//! The derive macro for `cuda_core::DeviceCopy`.

use proc_macro::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Field, parse_macro_input, parse_quote};

/// Implements `DeviceCopy` for a struct or union whose fields all implement it.
#[proc_macro_derive(DeviceCopy)]
pub fn derive_device_copy(input: TokenStream) -> TokenStream {
    let mut input = parse_macro_input!(input as DeriveInput);
    let fields: Vec<&Field> = match &input.data {
        Data::Struct(data) => data.fields.iter().collect(),
        Data::Union(data) => data.fields.named.iter().collect(),
        Data::Enum(data) => {
            let message = "`DeviceCopy` cannot be derived for an enum, because device memory may \
                           hold bytes that are none of its variants; store an integer, or write \
                           `unsafe impl DeviceCopy` if only valid values are ever stored";
            return syn::Error::new(data.enum_token.span, message).into_compile_error().into();
        }
    };
    let checks = fields
        .iter()
        .map(|Field { ty, .. }| quote_spanned!(ty.span()=> field_is_device_copy::<#ty>();));

    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::cuda_core::DeviceCopy));
    }
    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    quote! {
        #[automatically_derived]
        unsafe impl #parameters ::cuda_core::DeviceCopy for #name #arguments #bounds {
            fn __check_fields() {
                fn field_is_device_copy<T: ::cuda_core::DeviceCopy>() {}
                #(#checks)*
            }
        }
    }
    .into()
}
