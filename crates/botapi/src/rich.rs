//! Rich messages and keyboards as Telegram returns them. They stay JSON, so kinds that are new pass through.

use serde_json::{Value, json};

/// The text alone, with a line for each block.
pub(crate) fn text(node: &Value) -> String {
    let mut text = String::new();
    write_text(node, &mut text);
    text.trim().to_owned()
}

fn write_text(node: &Value, text: &mut String) {
    match node {
        Value::String(piece) => text.push_str(piece),
        Value::Array(pieces) => pieces.iter().for_each(|piece| write_text(piece, text)),
        Value::Object(fields) => {
            for key in ["label", "summary", "text", "expression", "alternative_text", "button", "caption"] {
                write_text(&node[key], text);
            }
            if let Some(url) = node["url"].as_str().filter(|url| !text.ends_with(url)) {
                text.extend([" (", url, ")"]);
            }
            if fields.contains_key("label") {
                text.push(' ');
            }
            let lines = ["blocks", "items", "cells"].into_iter().filter_map(|key| node[key].as_array()).flatten();
            for line in lines {
                match line.as_array().or(line["buttons"].as_array()) {
                    Some(row) => text.push_str(&row.iter().map(self::text).collect::<Vec<_>>().join(" | ")),
                    None => write_text(line, text),
                }
                if !text.ends_with('\n') {
                    text.push('\n');
                }
            }
        }
        _ => {}
    }
}

pub(crate) fn label(node: &Value, data: &str) -> Option<String> {
    match node {
        Value::Object(_) if node["callback_data"] == data => Some(text(&node["text"])),
        Value::Object(fields) => fields.values().find_map(|child| label(child, data)),
        Value::Array(children) => children.iter().find_map(|child| label(child, data)),
        _ => None,
    }
}

/// Ticks the button with this data and disables it, with those in the same row or text. False if there is none.
pub(crate) fn tick(node: &mut Value, data: &str) -> bool {
    let is_chosen = |node: &Value| node.get("button").unwrap_or(node)["callback_data"] == data;
    match node {
        Value::Array(row) if row.iter().any(is_chosen) => row.iter_mut().for_each(|button| disable(button, data)),
        Value::Array(children) => return children.iter_mut().any(|child| tick(child, data)),
        _ if is_chosen(node) => disable(node, data),
        Value::Object(fields) => return fields.values_mut().any(|child| tick(child, data)),
        _ => return false,
    }
    true
}

fn disable(node: &mut Value, chosen: &str) {
    if let Some(button) = node.get_mut("button") {
        disable(button, chosen);
    } else if let Some(data) = node.as_object_mut().and_then(|button| button.remove("callback_data")) {
        node["disabled"] = json!({});
        if data == chosen {
            node["text"] = format!("✓ {}", text(&node["text"])).into();
        }
    }
}

/// Turns received blocks into ones that can be sent. Of the kinds that Pier sends, only list items differ.
pub(crate) fn make_sendable(node: &mut Value) {
    match node {
        Value::Array(children) => children.iter_mut().for_each(make_sendable),
        Value::Object(fields) => {
            fields.remove("label");
            fields.values_mut().for_each(make_sendable);
        }
        _ => {}
    }
}
