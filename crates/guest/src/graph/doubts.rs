//! Arguments that the embedded engine refuses, to functions that it has.

use oxc::ast::AstKind;
use oxc::ast::ast::{Argument, ArrayExpressionElement};

use super::facts::literal;

const LOCALES: [&str; 3] = ["en", "en-US", "default"];
const ENCODINGS: [&str; 4] = ["utf-8", "utf8", "utf-16le", "latin1"];

/// What `node` does that may need Node.
pub fn doubt(node: AstKind<'_>) -> Option<String> {
    match node {
        AstKind::CallExpression(call) => {
            let position = match call.callee_name()? {
                "toLocaleString" | "toLocaleDateString" | "toLocaleTimeString" => 0,
                "localeCompare" => 1,
                _ => return None,
            };
            unlisted(call.arguments.get(position), &LOCALES).map(|locale| format!("uses the locale {locale}"))
        }
        AstKind::NewExpression(call) if call.callee.is_specific_id("TextDecoder") => {
            unlisted(call.arguments.first(), &ENCODINGS).map(|encoding| format!("decodes {encoding}"))
        }
        AstKind::ObjectProperty(option) if option.key.is_specific_static_name("timeZone") => {
            (literal(&option.value) != Some("UTC")).then(|| "names a time zone".into())
        }
        AstKind::ArrayExpression(array) => {
            let mut elements = array.elements.iter().filter_map(ArrayExpressionElement::as_expression);
            elements.any(|element| literal(element) == Some("ipc")).then(|| "opens an IPC channel to a child".into())
        }
        _ => None,
    }
}

fn unlisted<'e>(argument: Option<&'e Argument<'_>>, list: &[&str]) -> Option<&'e str> {
    literal(argument?.as_expression()?).filter(|text| !list.iter().any(|listed| listed.eq_ignore_ascii_case(text)))
}
