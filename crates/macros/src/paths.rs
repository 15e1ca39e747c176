//! Refuses paths that exist on the CPU but not on the GPU, even in a build without `cuda`.

use proc_macro2::{Delimiter, Ident, Spacing, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Item, UseTree};

use crate::tokens::{conditions, identifiers, starts_with};

pub fn check(items: &[Item], errors: &mut Vec<Error>) {
    check_tokens(quote!(#(#items)*), 0, errors);
    check_imports(items, errors);
}

fn refuse(root: &Ident) -> Error {
    let advice = match root.to_string().as_str() {
        "std" => "use `core::` instead",
        "alloc" => "a kernel cannot allocate",
        "crate" | "super" => "move what it needs into the module",
        _ => "to use other crates, put the kernels in a crate of their own",
    };
    let message = format!(
        "`{root}::` is not available here, because a `kernels` module is also compiled by itself \
         for the GPU: {advice}"
    );
    Error::new(root.span(), message)
}

/// `depth` counts the modules around `code`, inside the marked one.
fn check_tokens(code: TokenStream, depth: usize, errors: &mut Vec<Error>) {
    let tokens = Vec::from_iter(code);
    // An item or statement under `#[cfg]` may be meant for the CPU alone, as tests are.
    let mut is_conditional = false;
    let mut supers = 0;
    for (index, token) in tokens.iter().enumerate() {
        let before = |distance| index.checked_sub(distance).map(|index| &tokens[index]);
        match token {
            TokenTree::Group(group) if is_conditional => {
                is_conditional = group.delimiter() != Delimiter::Brace;
            }
            TokenTree::Punct(mark) if is_conditional => is_conditional = mark.as_char() != ';',
            _ if is_conditional => {}
            TokenTree::Group(group) if starts_with(group.stream(), "cfg") => {
                is_conditional = group.delimiter() == Delimiter::Bracket;
            }
            TokenTree::Group(group) => {
                let is_module = matches!(before(2), Some(TokenTree::Ident(word)) if word == "mod");
                check_tokens(group.stream(), depth + usize::from(is_module), errors);
            }
            TokenTree::Ident(name) => {
                supers = if name == "super" { supers + 1 } else { 0 };
                let starts_path = matches!(
                    tokens.get(index + 1),
                    Some(TokenTree::Punct(mark))
                        if mark.as_char() == ':' && mark.spacing() == Spacing::Joint
                );
                let is_outside = supers == depth + 1 || name == "crate" || name == "std";
                if starts_path && is_outside {
                    errors.push(refuse(name));
                }
            }
            _ => {}
        }
    }
}

/// Refuses a `use` of another crate.
fn check_imports(items: &[Item], errors: &mut Vec<Error>) {
    // The first three are allowed, and `check_tokens` reports the others.
    let mut known =
        Vec::from(["core", "corpuscle", "self", "crate", "std", "super"].map(String::from));
    let mut roots = Vec::new();
    for item in items {
        match item {
            Item::Mod(module) => known.push(module.ident.to_string()),
            Item::Use(import) if conditions(&import.attrs).is_empty() => {
                if let UseTree::Path(path) = &import.tree {
                    roots.push(&path.ident);
                    known.extend(identifiers(&path.tree).iter().map(Ident::to_string));
                }
            }
            _ => {}
        }
    }
    let is_crate = |root: &&Ident| {
        let name = root.to_string();
        name.starts_with(char::is_lowercase) && !known.contains(&name)
    };
    errors.extend(roots.into_iter().filter(is_crate).map(refuse));
}
