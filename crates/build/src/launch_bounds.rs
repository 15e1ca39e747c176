//! Rust has no attribute for a kernel's launch bounds, without which `ptxas` guesses how many
//! registers it may use. So each entry leaves them as a comment in its body, and they are moved
//! to its header here.

const MARKER: &str = "// launch bounds: ";

pub(crate) fn move_to_headers(ptx: &str) -> String {
    let mut lines = Vec::new();
    let mut body_start = None;
    for line in ptx.lines() {
        if line == "{" {
            body_start = Some(lines.len());
        }
        match line.trim().strip_prefix(MARKER) {
            Some(directives) => {
                if let Some(start) = body_start.take() {
                    lines.insert(start, directives);
                }
            }
            None => lines.push(line),
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn bounds_move_to_the_header_of_their_own_entry() {
        let ptx = ".entry a()\n{\n\tret;\n}\n.entry b()\n{\n\t// launch bounds: .maxntid 64\n}\n";
        let expected = ".entry a()\n{\n\tret;\n}\n.entry b()\n.maxntid 64\n{\n}\n";
        assert_eq!(super::move_to_headers(ptx), expected);
    }
}
