//! Keeps a syntax error within its own declaration.

use tree_sitter::{Node, Point, Range};

/// Splits a node that an error has run through at each line that looks like the start of a top-level declaration:
/// one that is not indented, and follows a blank line, a comment or a closing brace. Empty if there is no such line.
pub fn declarations(node: Node, text: &[u8]) -> Vec<Range> {
    let whole = node.range();
    let (mut parts, mut rest) = (Vec::new(), whole);
    let (mut at, mut may_start) = (whole.start_byte, false);
    let lines = text.get(node.byte_range()).unwrap_or_default().split_inclusive(|&byte| byte == b'\n');
    for (row, line) in (whole.start_point.row..).zip(lines) {
        if may_start && line[0].is_ascii_alphabetic() {
            let point = Point { row, column: 0 };
            parts.push(Range { end_byte: at, end_point: point, ..rest });
            rest = Range { start_byte: at, start_point: point, ..rest };
        }
        let code = line.trim_ascii_end();
        may_start = code.is_empty() || code.ends_with(b"*/") || code.starts_with(b"//") || code.starts_with(b"}");
        at += line.len();
    }
    if !parts.is_empty() {
        parts.push(rest);
    }
    parts
}
