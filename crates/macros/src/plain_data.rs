//! Makes the structs that are copied to the device `Pod`.
//!
//! bytemuck's derive refuses generic structs, as it cannot rule out padding for every parameter.
//! Here the parameter is a `Real`, which is sealed, so checking `f32` and `f64` covers all cases.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Item, ItemStruct, parse_quote};

use crate::tokens::{conditions, identifiers, precision_parameter};

/// Adds attributes to the structs in `named` and to those that their fields name, and returns
/// their `impl`s.
pub fn derive(items: &mut [Item], named: Vec<Ident>, errors: &mut Vec<Error>) -> TokenStream {
    let wanted = reachable(items, named);
    let implemented: Vec<_> = (items.iter())
        .filter_map(|item| {
            let Item::Impl(block) = item else { return None };
            let name = block.trait_.as_ref()?.0.segments.last()?.ident.clone();
            Some((name, identifiers(&block.self_ty).into_iter().next()?))
        })
        .collect();
    let mut impls = TokenStream::new();
    for item in items {
        let Item::Struct(data) = item else { continue };
        if !wanted.contains(&data.ident) {
            continue;
        }
        let by_hand = implemented
            .iter()
            .filter(|(_, target)| *target == data.ident);
        let mut traits = listed_in(data, "derive");
        traits.extend(by_hand.map(|(name, _)| name.clone()));
        let has = |wanted: &str| traits.iter().any(|name| name == wanted);
        if has("Pod") {
            continue;
        }
        if !has("Clone") {
            data.attrs
                .push(parse_quote!(#[derive(::core::clone::Clone)]));
        }
        if !has("Copy") {
            data.attrs
                .push(parse_quote!(#[derive(::core::marker::Copy)]));
        }
        if !listed_in(data, "repr")
            .iter()
            .any(|name| name == "C" || name == "transparent")
        {
            data.attrs.push(parse_quote!(#[repr(C)]));
        }
        match precision_parameter(&data.generics) {
            Ok(parameter) => impls.extend(implement_pod(data, parameter)),
            Err(error) => errors.push(error),
        }
    }
    impls
}

/// `unread`, and the names that they lead to through fields and type aliases.
fn reachable(items: &[Item], mut unread: Vec<Ident>) -> BTreeSet<Ident> {
    let mut found = BTreeSet::new();
    while let Some(name) = unread.pop() {
        if !found.insert(name.clone()) {
            continue;
        }
        for item in items {
            match item {
                Item::Struct(data) if data.ident == name => {
                    unread.extend(data.fields.iter().flat_map(|field| identifiers(&field.ty)));
                }
                Item::Type(alias) if alias.ident == name => unread.extend(identifiers(&alias.ty)),
                _ => {}
            }
        }
    }
    found
}

/// The words in the struct's attributes of one kind.
fn listed_in(data: &ItemStruct, kind: &str) -> Vec<Ident> {
    let attributes = data
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident(kind));
    attributes.flat_map(identifiers).collect()
}

fn implement_pod(data: &ItemStruct, parameter: Option<Ident>) -> TokenStream {
    let (name, condition) = (&data.ident, conditions(&data.attrs));
    let mut generics = data.generics.clone();
    let (aliases, filler) = match &parameter {
        None => (vec![quote!()], "u32".to_owned()),
        Some(real) => {
            let bounds = &mut generics.make_where_clause().predicates;
            bounds.push(parse_quote!(#real: ::corpuscle::Real));
            (
                vec![quote!(type #real = f32;), quote!(type #real = f64;)],
                real.to_string(),
            )
        }
    };
    let (parameters, arguments, bounds) = generics.split_for_impl();

    let add_sizes = data.fields.iter().map(|field| {
        let (condition, kind) = (conditions(&field.attrs), &field.ty);
        quote_spanned!(kind.span()=> #condition { _bytes += ::corpuscle::expansion::field_size::<#kind>(); })
    });
    let message = format!(
        "`{name}` has padding between or after its fields, so it cannot be copied to a device. \
         Put the widest fields first, and fill the gap with a field such as `_padding: {filler}`"
    );
    let check = quote_spanned! {name.span()=>
        let mut _bytes = 0;
        #(#add_sizes)*
        ::core::assert!(::core::mem::size_of::<#name #arguments>() == _bytes, #message);
    };
    // The `unsafe impl`s are sound because the checks fail the build unless the fields are `Pod`
    // and fill the struct.
    quote! {
        #condition
        const _: () = {
            #({ #aliases #check })*
            unsafe impl #parameters ::corpuscle::expansion::Zeroable for #name #arguments #bounds {}
            unsafe impl #parameters ::corpuscle::expansion::Pod for #name #arguments #bounds {}
        };
    }
}
