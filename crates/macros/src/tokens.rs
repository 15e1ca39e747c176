//! Helpers that work on plain tokens.

use std::hash::Hasher;

use fnv::FnvHasher;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Attribute, GenericParam, Generics};

/// Every identifier, at any depth.
pub fn identifiers(code: impl ToTokens) -> Vec<Ident> {
    let within = |token| match token {
        TokenTree::Ident(name) => vec![name],
        TokenTree::Group(group) => identifiers(group.stream()),
        _ => Vec::new(),
    };
    code.into_token_stream()
        .into_iter()
        .flat_map(within)
        .collect()
}

/// Whether the first token is the identifier `word`.
pub fn starts_with(code: TokenStream, word: &str) -> bool {
    matches!(code.into_iter().next(), Some(TokenTree::Ident(first)) if first == word)
}

/// The `#[cfg]` attributes of an item, for the code that is generated from it.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.map(ToTokens::to_token_stream).collect()
}

/// The one type parameter, if there are any parameters. It stands for `f32` and `f64`.
pub fn precision_parameter(generics: &Generics) -> syn::Result<Option<Ident>> {
    match Vec::from_iter(&generics.params)[..] {
        [] => Ok(None),
        [GenericParam::Type(parameter)] => Ok(Some(parameter.ident.clone())),
        _ => Err(syn::Error::new_spanned(
            generics,
            "in a `kernels` module, a kernel and its data can have only one parameter, `T: Real`. \
             For others, use a kernel crate with `export_kernels!`",
        )),
    }
}

/// A hash that ignores spacing and comments. The host and the GPU may have different compilers,
/// which print a stream differently, so each token is hashed by itself.
pub fn hash(code: TokenStream) -> u64 {
    let mut words = Vec::<String>::new();
    for token in code {
        match token {
            // A doc comment arrives as `#[doc = …]` or `#![doc = …]`.
            TokenTree::Group(group)
                if starts_with(group.stream(), "doc")
                    && (words.last().is_some_and(|last| last == "#")
                        || words.ends_with(&["#".into(), "!".into()])) =>
            {
                while words.pop().is_some_and(|word| word != "#") {}
            }
            TokenTree::Group(group) => {
                words.push(format!("{:?}{}", group.delimiter(), hash(group.stream())))
            }
            token => words.push(token.to_string()),
        }
    }
    let mut hasher = FnvHasher::default();
    hasher.write(words.join(" ").as_bytes());
    hasher.finish()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_depends_on_code_alone() {
        let hash = |code: &str| super::hash(code.parse().unwrap());
        let plain = hash("fn f() { g(1) }");
        assert_eq!(
            plain,
            hash("//! Inner.\n/// Outer.\nfn f() {\n// Plain.\ng( 1 ) }")
        );
        for other in [
            "fn f() { g(2) }",
            "fn f() { g[1] }",
            "#[inline] fn f() { g(1) }",
        ] {
            assert_ne!(plain, hash(other));
        }
    }
}
