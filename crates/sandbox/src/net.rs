//! Which hosts and addresses a `net` grant opens.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Trust, TrustError};

/// `HOST`, `*.DOMAIN` or `*`, each with or without `:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NetGrant {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Hosts {
    Any,
    /// With its leading dot.
    Under(String),
    Name(String),
    Address(IpAddr),
}

/// The addresses at which a granted host may be reached.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Anywhere,
    /// Public addresses, and those that grants name.
    Limited {
        loopback: bool,
        named: Vec<IpAddr>,
    },
}

impl Trust {
    /// `host` is as a parsed URL spells it. `None` if no grant covers it.
    pub fn reach(&self, host: &str, port: u16) -> Option<Reach> {
        if !self.is_confined() {
            return Some(Reach::Anywhere);
        }
        let host = host.strip_suffix('.').unwrap_or(host);
        let literal = address(host);
        let granted = self.grants.net.iter().filter(|grant| grant.port.is_none_or(|granted| granted == port));
        let (mut covered, mut loopback, mut named) = (false, false, Vec::new());
        for grant in granted {
            match &grant.hosts {
                Hosts::Any => covered = true,
                Hosts::Under(domain) => covered |= literal.is_none() && host.ends_with(domain),
                Hosts::Name(name) => {
                    covered |= name == host;
                    loopback |= name == host && host.rsplit('.').next() == Some("localhost");
                }
                Hosts::Address(address) => {
                    covered |= literal == Some(*address);
                    named.push(*address);
                }
            }
        }
        let reach = Reach::Limited { loopback, named };
        (covered && literal.is_none_or(|address| reach.admits(address))).then_some(reach)
    }
}

impl Reach {
    pub fn admits(&self, address: IpAddr) -> bool {
        let Self::Limited { loopback, named } = self else { return true };
        let address = address.to_canonical();
        is_public(address) || named.contains(&address) || (*loopback && address.is_loopback())
    }
}

impl FromStr for NetGrant {
    type Err = TrustError;

    fn from_str(text: &str) -> Result<Self, TrustError> {
        let invalid = || TrustError::Host(text.into());
        let (host, port) = match text.rsplit_once(':').filter(|_| address(text).is_none()) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| invalid())?)),
            None => (text, None),
        };
        let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
        let hosts = match address(&host) {
            Some(address) => Hosts::Address(address),
            None if host == "*" => Hosts::Any,
            None if host.strip_prefix("*.").is_some_and(is_name) => Hosts::Under(host[1..].into()),
            None if is_name(&host) => Hosts::Name(host),
            None => return Err(invalid()),
        };
        Ok(Self { hosts, port })
    }
}

impl fmt::Display for NetGrant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Any => write!(formatter, "*"),
            Hosts::Under(domain) => write!(formatter, "*{domain}"),
            Hosts::Name(name) => write!(formatter, "{name}"),
            Hosts::Address(IpAddr::V4(address)) => write!(formatter, "{address}"),
            Hosts::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
        }?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

impl TryFrom<String> for NetGrant {
    type Error = TrustError;

    fn try_from(text: String) -> Result<Self, TrustError> {
        text.parse()
    }
}

impl From<NetGrant> for String {
    fn from(grant: NetGrant) -> Self {
        grant.to_string()
    }
}

fn address(host: &str) -> Option<IpAddr> {
    let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    bare.parse().ok().map(|address: IpAddr| address.to_canonical())
}

fn is_name(host: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    host.split('.').all(|label| !label.is_empty() && label.bytes().all(is_part))
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

/// By IANA's registry of special-purpose addresses.
fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_reserved =
        matches!(address.octets(), [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
    !(is_reserved
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| is_public_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        // NAT64 and 6to4 lead to an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        // Teredo and other protocols' own, then those for documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
