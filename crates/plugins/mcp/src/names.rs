//! The names under which a model sees tools: `mcp__<server>__<tool>`, within what every provider accepts.

use std::collections::HashMap;

use ring::digest::{SHA256, digest};

const LONGEST_NAME: usize = 64;
const HASH_DIGITS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// Keeps `-`, and cuts a long name.
    Configured,
    /// As in Pi, since an extension's hooks look for these names: `-` becomes `_`, and a long name ends in a hash.
    Registered,
}

impl Naming {
    /// A distinct name for each distinct pair of server and tool, whatever their order.
    ///
    /// Where several come to the same name, each ends in a hash of its own, except one that needed no change.
    pub fn assign(self, tools: &[(&str, &str)]) -> Vec<String> {
        let wanted = |(server, tool): &(&str, &str)| {
            let spelled = format!("mcp__{server}__{tool}");
            let mut name = self.legal(&spelled);
            let needs_hash = self == Self::Registered && name.len() > LONGEST_NAME;
            name.truncate(LONGEST_NAME);
            (name == spelled, needs_hash, name)
        };
        let wanted: Vec<_> = tools.iter().map(wanted).collect();
        let mut claims = HashMap::<&str, (usize, usize)>::new();
        for (is_unchanged, _, name) in &wanted {
            let (all, unchanged) = claims.entry(name).or_default();
            (*all, *unchanged) = (*all + 1, *unchanged + usize::from(*is_unchanged));
        }
        let settle = |((is_unchanged, needs_hash, name), tool): (&(bool, bool, String), &(&str, &str))| {
            let (all, unchanged) = claims[name.as_str()];
            let keeps_it = all == 1 || (*is_unchanged && unchanged == 1 && self == Self::Configured);
            if keeps_it && !needs_hash { name.clone() } else { hashed(name, tool) }
        };
        wanted.iter().zip(tools).map(settle).collect()
    }

    pub fn legal(self, text: &str) -> String {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || (c == '-' && self == Self::Configured);
        text.chars().map(|c| if is_legal(c) { c } else { '_' }).collect()
    }
}

fn hashed(name: &str, (server, tool): &(&str, &str)) -> String {
    let hash = digest(&SHA256, format!("{server}\0{tool}").as_bytes());
    let digits: String = hash.as_ref()[..HASH_DIGITS / 2].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{name:.room$}_{digits}", room = LONGEST_NAME - HASH_DIGITS - 1)
}
