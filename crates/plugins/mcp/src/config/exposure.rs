use serde_json::{Map, Value};

/// Pi's `exposure` and `toolExposure`. Pier has no code mode or tool search, so it offers whatever is not `hidden`.
pub struct Exposure {
    offered_by_default: bool,
    /// Tool names or patterns with `*`, and whether they are offered.
    rules: Vec<(String, bool)>,
}

impl Exposure {
    pub fn new(of_server: Option<&str>, of_tools: Map<String, Value>) -> Result<Self, String> {
        let rule =
            |(pattern, exposure): (String, Value)| Ok((pattern, is_offered(exposure.as_str().unwrap_or_default())?));
        Ok(Self {
            offered_by_default: of_server.map_or(Ok(true), is_offered)?,
            rules: of_tools.into_iter().map(rule).collect::<Result<_, String>>()?,
        })
    }

    /// An exact name decides, else the first pattern that matches.
    pub fn offers(&self, tool: &str) -> bool {
        let exact = self.rules.iter().find(|(pattern, _)| pattern == tool);
        let rule = exact.or_else(|| self.rules.iter().find(|(pattern, _)| matches(pattern, tool)));
        rule.map_or(self.offered_by_default, |(_, offered)| *offered)
    }
}

fn is_offered(exposure: &str) -> Result<bool, String> {
    match exposure {
        "hidden" => Ok(false),
        "direct" | "deferred" | "codemode" | "codemode-deferred" => Ok(true),
        _ => Err(format!(r#"an exposure is "direct" or "hidden", not {exposure:?}"#)),
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let (Some(first), Some(last)) = (pieces.next(), pieces.next_back()) else { return false };
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}
