//! `pier:native/text`: UTF-8 and Unicode's boundaries.

use std::borrow::Cow;

use rquickjs::function::Func;
use rquickjs::{CString, Ctx, Object, Result, TypedArray};
use unicode_segmentation::UnicodeSegmentation;

use super::call::View;

pub fn add<'js>(module: &Object<'js>) -> Result<()> {
    module.set("encodeUtf8", Func::from(encode_utf8))?;
    module.set("decodeUtf8", Func::from(decode_utf8))?;
    module.set("utf8Length", Func::from(|text: CString<'js>| text.as_bytes().len()))?;
    module
        .set("find", Func::from(|all: View<'js>, part: View<'js>| memchr::memmem::find(all.bytes(), part.bytes())))?;
    let find_last = |all: View<'js>, part: View<'js>| memchr::memmem::rfind(all.bytes(), part.bytes());
    module.set("findLast", Func::from(find_last))?;
    module.set("compare", Func::from(|one: View<'js>, other: View<'js>| one.bytes().cmp(other.bytes()) as i8))?;
    module.set("segment", Func::from(segment))
}

fn encode_utf8<'js>(ctx: Ctx<'js>, text: CString<'js>) -> Result<TypedArray<'js, u8>> {
    TypedArray::new_copy(ctx, text.as_bytes())
}

fn decode_utf8<'js>(ctx: Ctx<'js>, data: View<'js>, fatal: bool) -> Result<Option<rquickjs::String<'js>>> {
    match String::from_utf8_lossy(data.bytes()) {
        Cow::Owned(_) if fatal => Ok(None),
        text => rquickjs::String::from_str(ctx, &text).map(Some),
    }
}

/// The length of each segment in UTF-16 units.
fn segment(text: String, granularity: String) -> Vec<usize> {
    let length = |segment: &str| segment.encode_utf16().count();
    match granularity.as_str() {
        "word" => text.split_word_bounds().map(length).collect(),
        "sentence" => text.split_sentence_bounds().map(length).collect(),
        _ => text.graphemes(true).map(length).collect(),
    }
}
