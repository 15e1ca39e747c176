//! Finds a module's kernels, and lists them in its `MODULE`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Error, ImplItem, Item, ItemImpl, ItemMod, Type, parse_quote};

use crate::tokens::{conditions, identifiers, precision_parameter};

/// Each kernel trait, and the types in `corpuscle::expansion` that wrap its implementer into the
/// `Kernel`s that are launched.
const TRAITS: [(&str, &[&str]); 8] = [
    ("Kernel", &["Itself"]),
    ("ForEach", &["Each"]),
    ("ParticleKernel", &["ParticleLoop"]),
    ("PairKernel", &["PairLoop"]),
    ("CentralKernel", &["PairLoop", "CentralLoop"]),
    ("NeighborKernel", &["NeighborLoop"]),
    ("LinkKernel", &["LinkLoop"]),
    ("Potential", &["PureLoop", "MixedLoop", "MeasureLoop"]),
];

/// An `impl` of a kernel trait.
pub struct KernelImpl {
    /// The identifiers in the implementing type and in the associated types.
    pub named: Vec<Ident>,
    kernel: Type,
    parameter: Option<Ident>,
    wrappers: &'static [&'static str],
    condition: TokenStream,
}

impl KernelImpl {
    /// Also marks the kernels' methods to be inlined.
    pub fn find_all(items: &mut [Item], errors: &mut Vec<Error>) -> Vec<Self> {
        let mut found = Vec::new();
        for item in items {
            match item {
                Item::Impl(block) => match Self::read(block) {
                    Ok(kernel) => found.extend(kernel),
                    Err(error) => errors.push(error),
                },
                Item::Mod(ItemMod {
                    attrs,
                    content: Some((_, inner)),
                    ..
                }) if conditions(attrs).is_empty() => {
                    let message = "implement a kernel at the top level of the `kernels` module";
                    let nested = Self::find_all(inner, errors).into_iter();
                    errors.extend(nested.map(|found| Error::new_spanned(found.kernel, message)));
                }
                _ => {}
            }
        }
        found
    }

    fn read(block: &mut ItemImpl) -> syn::Result<Option<Self>> {
        let last = block
            .trait_
            .as_ref()
            .and_then(|(path, _)| path.segments.last());
        let entry = last.and_then(|last| TRAITS.into_iter().find(|(name, _)| last.ident == name));
        let Some((_, wrappers)) = entry else {
            return Ok(None);
        };
        let mut named = identifiers(&block.self_ty);
        for item in &mut block.items {
            match item {
                ImplItem::Type(associated) => named.extend(identifiers(&associated.ty)),
                // Only inlined code gets the CPU loop's SIMD instructions, and loses unused work.
                ImplItem::Fn(method)
                    if !method.attrs.iter().any(|a| a.path().is_ident("inline")) =>
                {
                    method.attrs.push(parse_quote!(#[inline(always)]));
                }
                _ => {}
            }
        }
        Ok(Some(Self {
            named,
            kernel: (*block.self_ty).clone(),
            parameter: precision_parameter(&block.generics)?,
            wrappers,
            condition: conditions(&block.attrs),
        }))
    }
}

/// The definition of `MODULE`.
///
/// All marked modules of a package share one PTX file. The name of each entry ends in `hash`, of
/// the module's source. That keeps the modules apart, and no launch can find outdated code.
pub fn module(kernels: &[KernelImpl], hash: u64) -> TokenStream {
    let mut exports = Vec::new();
    for KernelImpl {
        named,
        kernel,
        parameter,
        wrappers,
        condition,
    } in kernels
    {
        // For profilers. PTX allows only ASCII in names.
        let mut label = named.first().map(Ident::to_string).unwrap_or_default();
        label.retain(|letter| letter.is_ascii_alphanumeric());
        let precisions = match parameter {
            None => vec![("", quote!())],
            Some(real) => vec![
                ("_f32", quote!(type #real = f32;)),
                ("_f64", quote!(type #real = f64;)),
            ],
        };
        for (precision, alias) in precisions {
            for wrapper in *wrappers {
                let name = format!("{wrapper}_{label}{precision}_{}_{hash:016x}", exports.len());
                let wrapper = Ident::new(wrapper, Span::call_site());
                exports.push(quote! {
                    #condition
                    {
                        #alias
                        ::corpuscle::expansion::export!(#name, ::corpuscle::expansion::#wrapper<#kernel>)
                    }
                });
            }
        }
    }
    // `Module::new` is sound here because PTX from other source has no entries of these names.
    quote! {
        /// The kernels of this module, to pass to a launch or a loop.
        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(dead_code)]
        pub static MODULE: ::corpuscle::Module = {
            const PTX: &str = ::core::include_str!(::core::env!(
                "CORPUSCLE_KERNELS_PTX",
                "a `kernels` module needs a build.rs: `fn main() { corpuscle_build::compile_kernels() }`"
            ));
            const EXPORTS: &[::corpuscle::expansion::Export] = &[#(#exports),*];
            unsafe { ::corpuscle::Module::new(PTX, EXPORTS) }
        };
        #[cfg(target_arch = "nvptx64")]
        const _: &[::corpuscle::expansion::Export] = &[#(#exports),*];
    }
}
