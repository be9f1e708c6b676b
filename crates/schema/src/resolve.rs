//! Finds what a `$ref` names. Only the schema's own document is searched: nothing is fetched or opened.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

/// The address of a document without an `$id`.
const DOCUMENT: &str = "schema:///root.json";

pub(crate) struct References<'s> {
    /// Resources and anchors, by their address.
    named: HashMap<Url, &'s Value>,
    /// The address against which each referring subschema resolves.
    bases: HashMap<*const Value, Url>,
}

impl<'s> References<'s> {
    pub fn index(root: &'s Value) -> Self {
        let mut references = Self { named: HashMap::new(), bases: HashMap::new() };
        if let Ok(document) = Url::parse(DOCUMENT) {
            references.visit(root, &document);
            references.named.insert(document, root);
        }
        references
    }

    pub fn resolve(&self, from: &Value, reference: &str) -> Option<&'s Value> {
        let address = self.bases.get(&std::ptr::from_ref(from))?.join(reference).ok()?;
        let fragment = percent_decode_str(address.fragment().unwrap_or_default()).decode_utf8().ok()?;
        if fragment.is_empty() || fragment.starts_with('/') {
            self.named.get(&without_fragment(address.clone()))?.pointer(&fragment)
        } else {
            self.named.get(&address).copied()
        }
    }

    fn visit(&mut self, value: &'s Value, outer: &Url) {
        let text = |keyword| value.get(keyword).and_then(Value::as_str);
        let own = text("$id").and_then(|id| outer.join(id).ok()).map(|address| {
            self.named.insert(address.clone(), value);
            let resource = without_fragment(address);
            self.named.entry(resource.clone()).or_insert(value);
            resource
        });
        let base = own.as_ref().unwrap_or(outer);
        for anchor in ["$anchor", "$dynamicAnchor"].into_iter().filter_map(text) {
            self.named.extend(base.join(&format!("#{anchor}")).map(|address| (address, value)));
        }
        if reference_in(value).is_some() {
            self.bases.insert(value, base.clone());
        }
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.visit(item, base)),
            Value::Object(fields) => fields.values().for_each(|field| self.visit(field, base)),
            _ => {}
        }
    }
}

/// A `$dynamicRef` is read as a plain reference.
pub(crate) fn reference_in(schema: &Value) -> Option<&str> {
    schema.get("$ref").or_else(|| schema.get("$dynamicRef"))?.as_str()
}

fn without_fragment(mut address: Url) -> Url {
    address.set_fragment(None);
    address
}
