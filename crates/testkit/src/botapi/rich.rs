//! Rich messages: HTML or input blocks become the blocks that Telegram returns, within its limits.
//!
//! It knows the tags that Pier writes, and refuses the others that Telegram has.

use serde_json::{Value, json};

use super::markup::{self, Element, Node};
use super::state::merge;

type Read<T = Value> = Result<T, String>;

pub(super) fn blocks(input: &Value) -> Read {
    let mut blocks = match (input["html"].as_str(), input.get("blocks"), input.get("markdown")) {
        (Some(html), None, None) => read_blocks(&markup::parse(html)?)?,
        (None, Some(blocks), None) => blocks.clone(),
        _ => return Err("the stand-in takes exactly one of html and blocks".to_owned()),
    };
    label_items(&mut blocks);
    let all = objects(&blocks);
    let longest = |key: &str| all.iter().filter_map(|object| Some(object[key].as_array()?.len())).max().unwrap_or(0);
    let count = |key: &str| all.iter().filter_map(|object| Some(object[key].as_array()?.len())).sum::<usize>();
    let rows = all.iter().filter_map(|object| object["cells"].as_array()).flatten();
    let columns = rows.filter_map(|row| Some(row.as_array()?.len())).max().unwrap_or(0);
    let top = blocks.as_array().map_or(0, Vec::len);
    let text = text(&blocks);
    let limits = [
        ("characters", text.chars().count(), 32_768),
        ("blocks", top + count("blocks") + count("items") + count("cells"), 500),
        ("levels", depth(&blocks), 16),
        ("columns", columns, 20),
        ("buttons in a row", longest("buttons"), 8),
    ];
    if let Some((what, count, limit)) = limits.into_iter().find(|(_, count, limit)| count > limit) {
        return Err(format!("{count} {what}, of {limit} allowed"));
    }
    let buttons = buttons(&blocks).into_iter().map(read_button).collect::<Read<Vec<_>>>()?;
    let has_shape = all.iter().any(|object| object["type"] == "divider" || object["type"] == "list");
    if text.trim().is_empty() && buttons.is_empty() && !has_shape {
        return Err("it is empty".to_owned());
    }
    Ok(blocks)
}

/// Every object in `node`, in the order of the text.
pub(super) fn objects(node: &Value) -> Vec<&Value> {
    match node {
        Value::Object(fields) => std::iter::once(node).chain(fields.values().flat_map(objects)).collect(),
        Value::Array(children) => children.iter().flat_map(objects).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn buttons(node: &Value) -> Vec<&Value> {
    let holders = objects(node).into_iter();
    holders.flat_map(|holder| holder["buttons"].as_array().into_iter().flatten().chain(holder.get("button"))).collect()
}

/// The label and data of a button, in rich text or on a keyboard.
pub(super) fn read_button(button: &Value) -> Read<(String, Option<String>)> {
    let (label, data) = (text(&button["text"]), button["callback_data"].as_str());
    let actions = ["callback_data", "url", "copy_text", "disabled"].iter().filter_map(|key| button.get(key)).count();
    if label.is_empty() || actions != 1 {
        return Err("a button needs a text and exactly one action".to_owned());
    }
    if data.is_some_and(|data| !(1..=64).contains(&data.len())) {
        return Err("BUTTON_DATA_INVALID".to_owned());
    }
    Ok((label, data.map(str::to_owned)))
}

/// A line for each block and cell, without buttons and list markers.
pub(super) fn text(node: &Value) -> String {
    match node {
        Value::String(text) => text.clone(),
        Value::Array(children) => children.iter().map(text).collect(),
        Value::Object(_) => {
            let is_line = matches!(node["type"].as_str(), None | Some("paragraph" | "heading" | "pre"));
            let inner: String = ["text", "expression", "blocks", "items", "cells"].map(|key| text(&node[key])).concat();
            if is_line && node.get("text").is_some() { inner + "\n" } else { inner }
        }
        _ => String::new(),
    }
}

fn depth(node: &Value) -> usize {
    match node {
        Value::Object(fields) => {
            let inner = fields.values().map(depth).max().unwrap_or(0);
            inner + usize::from(fields.contains_key("type") || fields.contains_key("blocks"))
        }
        Value::Array(children) => children.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn label_items(blocks: &mut Value) {
    for block in blocks.as_array_mut().into_iter().flatten() {
        for item in block.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten() {
            item["label"] = item["value"].as_u64().map_or("•".to_owned(), |value| format!("{value}.")).into();
            label_items(&mut item["blocks"]);
        }
        block.get_mut("blocks").into_iter().for_each(label_items);
    }
}

fn as_block(node: &Node) -> Option<&Element> {
    const BLOCKS: &str = "p h1 h2 h3 h4 h5 h6 pre hr ul ol blockquote table tg-button-row";
    match node {
        Node::Element(element) if BLOCKS.split(' ').any(|name| name == element.name) => Some(element),
        _ => None,
    }
}

/// Text that stands among blocks makes a paragraph.
fn read_blocks(nodes: &[Node]) -> Read {
    let runs = nodes.chunk_by(|one, other| as_block(one).is_none() && as_block(other).is_none());
    runs.map(|run| match as_block(&run[0]) {
        Some(element) => read_block(element),
        None => Ok(json!({ "type": "paragraph", "text": read_text(run)? })),
    })
    .collect()
}

fn read_block(element: &Element) -> Read {
    let children = &element.children;
    Ok(match element.name.as_str() {
        "p" => json!({ "type": "paragraph", "text": read_text(children)? }),
        "hr" => json!({ "type": "divider" }),
        "blockquote" => json!({ "type": "blockquote", "blocks": read_blocks(children)? }),
        "ul" | "ol" => json!({ "type": "list", "items": each(element, &["li"], read_item)? }),
        "table" => {
            json!({ "type": "table", "cells": each(element, &["tr"], |row| each(row, &["th", "td"], read_cell))? })
        }
        "tg-button-row" => json!({ "type": "buttons", "buttons": each(element, &["tg-button"], button)? }),
        "pre" => match children.as_slice() {
            [Node::Element(code)] if code.name == "code" => {
                let language = code.get("class").and_then(|class| class.strip_prefix("language-"));
                json!({ "type": "pre", "text": verbatim(code)?, "language": language.ok_or("no language")? })
            }
            _ => json!({ "type": "pre", "text": verbatim(element)? }),
        },
        heading => json!({ "type": "heading", "text": read_text(children)?, "size": heading[1..].parse::<u8>().ok() }),
    })
}

fn each(parent: &Element, names: &[&str], read: fn(&Element) -> Read) -> Read {
    let child = |node: &Node| match node {
        Node::Element(child) if names.contains(&child.name.as_str()) => read(child),
        _ => Err(format!("{:?} holds only {names:?}", parent.name)),
    };
    parent.children.iter().map(child).collect()
}

fn read_item(item: &Element) -> Read {
    let mut read = json!({ "blocks": read_blocks(&item.children)? });
    merge(&mut read, json!({ "value": item.get("value").and_then(|value| value.parse::<u64>().ok()) }));
    Ok(read)
}

fn read_cell(cell: &Element) -> Read {
    let align = cell.get("align").unwrap_or("left");
    let mut read = json!({ "text": read_text(&cell.children)?, "align": align, "valign": "middle" });
    merge(&mut read, json!({ "is_header": (cell.name == "th").then_some(true) }));
    Ok(read)
}

fn verbatim(element: &Element) -> Read<&str> {
    match element.children.as_slice() {
        [Node::Text(text)] => Ok(text),
        _ => Err(format!("{:?} must hold text alone", element.name)),
    }
}

fn read_text(nodes: &[Node]) -> Read {
    let piece = |node: &Node| {
        let element = match node {
            Node::Text(text) => return Ok(text.replace('\n', " ").into()),
            Node::Element(element) => element,
        };
        let styled = |kind: &str| -> Read { Ok(json!({ "type": kind, "text": read_text(&element.children)? })) };
        match element.name.as_str() {
            "br" => Ok("\n".into()),
            "b" => styled("bold"),
            "i" => styled("italic"),
            "s" => styled("strikethrough"),
            "code" => styled("code"),
            "a" => Ok(json!({ "type": "url", "text": read_text(&element.children)?, "url": element.get("href") })),
            "tg-math" => Ok(json!({ "type": "mathematical_expression", "expression": verbatim(element)? })),
            "tg-button" => Ok(json!({ "type": "button", "button": button(element)? })),
            name => Err(format!("unsupported tag {name:?} in text")),
        }
    };
    nodes.iter().map(piece).collect()
}

fn button(element: &Element) -> Read {
    let mut button = match element.get("type") {
        Some("callback_data") => json!({ "callback_data": element.get("data") }),
        Some("url") => json!({ "url": element.get("url") }),
        Some("copy_text") => json!({ "copy_text": { "text": element.get("text") } }),
        Some("disabled") => json!({ "disabled": {} }),
        other => return Err(format!("unsupported button type {other:?}")),
    };
    merge(&mut button, json!({ "text": read_text(&element.children)?, "style": element.get("style") }));
    Ok(button)
}
