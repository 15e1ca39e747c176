//! The procedural macros of Corpuscle. Use them through `corpuscle` and `corpuscle-kernels`.

mod exports;
mod paths;
mod plain_data;
#[cfg(feature = "source-hashes")]
mod source_hashes;
mod tokens;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Error, Item, ItemMod, parse_macro_input, parse_quote};

use exports::KernelImpl;

/// Marks a module as code for every device, and gives it `MODULE`, which launches take.
///
/// The package's `build.rs` must call `corpuscle_build::compile_kernels()`, which compiles the
/// module a second time, for the GPU. So the module can use only `core`, its own items, and the
/// kernel interface of `corpuscle`: `loops`, `arch`, `Real`, `Ptr` and the kernel traits.
///
/// A kernel is a type with an `impl` of `PairKernel`, `CentralKernel`, `ParticleKernel`, `NeighborKernel`,
/// `LinkKernel`,
/// `Potential`, `ForEach` or `Kernel` at the top level of the module. The attribute:
///
/// - exports each kernel, in `f32` and `f64` if it is generic over a `Real`, and inlines its
///   methods;
/// - makes its struct `Copy`, `repr(C)` and `Pod`, and likewise the structs that its fields and
///   associated types name. It refuses padding, and fields that are not plain data;
/// - imports `Real` and `Number`, which supply `x.sin()` and the like on the GPU.
#[proc_macro_attribute]
pub fn kernels(arguments: TokenStream, module: TokenStream) -> TokenStream {
    let mut module = parse_macro_input!(module as ItemMod);
    let mut errors = Vec::new();
    if !arguments.is_empty() {
        let arguments = proc_macro2::TokenStream::from(arguments);
        errors.push(Error::new_spanned(
            arguments,
            "this attribute takes no arguments",
        ));
    }
    match &mut module.content {
        Some((_, items)) => expand(items, &mut errors),
        None => errors.push(Error::new_spanned(
            &module.ident,
            "write the module inline, as `mod kernels { … }`",
        )),
    }
    // The module is kept even after an error, so that its users report no further ones.
    let errors = errors.iter().map(Error::to_compile_error);
    quote!(#module #(#errors)*).into()
}

fn expand(items: &mut Vec<Item>, errors: &mut Vec<Error>) {
    let source = quote!(#(#items)*);
    paths::check(items, errors);
    let kernels = KernelImpl::find_all(items, errors);
    let named = kernels.iter().flat_map(|kernel| kernel.named.clone());
    let impls = plain_data::derive(items, named.collect(), errors);
    let module = exports::module(&kernels, tokens::hash(source));
    import_math(items);
    items.push(Item::Verbatim(impls));
    items.push(Item::Verbatim(module));
}

/// A glob import, so that it yields to the user's own imports of these names.
fn import_math(items: &mut Vec<Item>) {
    for item in items.iter_mut() {
        if let Item::Mod(ItemMod {
            content: Some((_, inner)),
            ..
        }) = item
        {
            import_math(inner);
        }
    }
    items.push(parse_quote! {
        #[allow(unused_imports)]
        use ::corpuscle::expansion::math::*;
    });
}

/// Expands to `(package, &[(file, hash), …])` for the crate that is being compiled and its path
/// dependencies, with the names and hashes that `corpuscle-build` writes into PTX.
#[cfg(feature = "source-hashes")]
#[doc(hidden)]
#[proc_macro]
pub fn source_hashes(_: TokenStream) -> TokenStream {
    let code = source_hashes::expand().unwrap_or_else(|error| {
        let message = format!("the kernel crate's source cannot be read: {error}");
        quote!(::core::compile_error!(#message))
    });
    code.into()
}

#[cfg(test)]
mod tests {
    fn errors(code: &str) -> Vec<String> {
        let mut errors = Vec::new();
        super::expand(&mut syn::parse_file(code).unwrap().items, &mut errors);
        errors.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn what_cannot_compile_for_the_gpu_is_refused() {
        for (code, words) in [
            ("const A: f32 = std::f32::consts::PI;", "use `core::`"),
            ("use super::*;", "`super::` is not"),
            ("mod inner { use super::super::A; }", "`super::` is not"),
            (
                "#[cfg(test)] mod tests {} fn f() { crate::g() }",
                "`crate::` is not",
            ),
            ("use glam::Vec3;", "a crate of their own"),
            (
                "impl<const N: usize> ForEach for A<N> {}",
                "only one parameter",
            ),
            (
                "struct A<T, U>(T, U); impl ForEach for A<u8, u8> {}",
                "only one parameter",
            ),
            ("mod inner { impl ForEach for A {} }", "at the top level"),
        ] {
            let errors = errors(code);
            assert!(
                errors.len() == 1 && errors[0].contains(words),
                "{code}: {errors:?}"
            );
        }
    }

    #[test]
    fn paths_within_the_module_and_conditional_code_are_allowed() {
        let code = "
            use corpuscle::arch;
            use arch::thread;
            use inner::A;
            use Color::*;
            pub(crate) struct Spread { pub(super) std: f32 }
            mod inner { use super::Spread; }
            #[cfg(test)] use fastrand::Rng;
            #[cfg(test)] fn f(_: std::string::String) { crate::g() }";
        assert_eq!(errors(code), [""; 0]);
    }
}
