//! `pier:native/urls`: the WHATWG URL parser.

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use url::{Url, form_urlencoded, quirks};

pub fn add(module: &Object<'_>) -> Result<()> {
    module.set("parse", Func::from(parse))?;
    module.set("change", Func::from(change))?;
    let parse_query =
        |query: String| form_urlencoded::parse(query.as_bytes()).into_owned().map(List).collect::<Vec<_>>();
    module.set("parseQuery", Func::from(parse_query))?;
    let write_query = |pairs: Vec<List<(String, String)>>| {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs.into_iter().map(|pair| pair.0)).finish()
    };
    module.set("writeQuery", Func::from(write_query))
}

struct Parts(Url);

impl<'js> IntoJs<'js> for Parts {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let Self(url) = &self;
        let parts = Object::new(ctx.clone())?;
        for (name, part) in [
            ("href", quirks::href(url)),
            ("origin", &quirks::origin(url)),
            ("protocol", quirks::protocol(url)),
            ("username", quirks::username(url)),
            ("password", quirks::password(url)),
            ("host", quirks::host(url)),
            ("hostname", quirks::hostname(url)),
            ("port", quirks::port(url)),
            ("pathname", quirks::pathname(url)),
            ("search", quirks::search(url)),
            ("hash", quirks::hash(url)),
        ] {
            parts.set(name, part)?;
        }
        Ok(parts.into_value())
    }
}

fn parse(input: String, base: Option<String>) -> Option<Parts> {
    let base = base.as_deref().map(Url::parse).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&input).ok().map(Parts)
}

/// Gives nothing for a value that the standard ignores.
fn change(href: String, part: String, value: String) -> Option<Parts> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return None,
    }
    Some(Parts(url))
}
