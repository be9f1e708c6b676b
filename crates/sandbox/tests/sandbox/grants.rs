use std::net::{IpAddr, Ipv4Addr};

use pier_sandbox::{Execution, Grant, Trust};

fn trust(execution: Execution, grants: &[&str]) -> Result<Trust, String> {
    let grants: Result<Vec<Grant>, _> = grants.iter().map(|grant| grant.parse()).collect();
    grants.and_then(|grants| Trust::new(execution, grants)).map_err(|error| error.to_string())
}

/// Whether a request for `host:port` may connect to `address`.
fn reaches(grants: &[&str], host: &str, port: u16, address: &str) -> bool {
    let reach = trust(Execution::ReadOnly, grants).unwrap().reach(host, port);
    reach.is_some_and(|reach| reach.admits(address.parse().unwrap()))
}

#[test]
fn grants_print_as_they_are_typed_and_survive_json() {
    let typed =
        ["read=/a=b", "write=/b", "net=*.example.com:8443", "net=[::1]:80", "env=A_1", "exec", "sockets", "providers"];
    assert_eq!(typed.map(|grant| grant.parse::<Grant>().unwrap().to_string()), typed);
    let granted = trust(Execution::Sandboxed, &typed).unwrap();
    assert_eq!(serde_json::from_value::<Trust>(serde_json::json!(granted)).unwrap(), granted);
    assert_eq!("exec=true".parse::<Grant>().unwrap(), Grant::Exec);
}

#[test]
fn malformed_grants_and_those_beyond_the_execution_are_refused() {
    let malformed =
        ["", "read", "read=", "disk=/", "exec=git", "env=A=b", "net=https://a.com", "net=a.*", "net=a:99999"];
    for grant in malformed {
        assert!(trust(Execution::Sandboxed, &[grant]).is_err(), "{grant}");
    }
    for grant in ["write=/a", "exec", "sockets", "providers"] {
        assert!(trust(Execution::ReadOnly, &[grant]).unwrap_err().contains("needs the sandboxed execution"));
    }
    assert!(trust(Execution::Trusted, &["read=/a"]).unwrap_err().contains("would not limit a trusted plugin"));
}

#[test]
fn a_net_grant_covers_only_the_hosts_and_ports_that_it_names() {
    let covers = |grant, host, port| reaches(&[grant], host, port, "93.184.216.34");
    assert!(covers("net=Example.com", "example.com.", 81));
    assert!(covers("net=example.com:443", "example.com", 443));
    assert!(covers("net=*.example.com", "a.b.example.com", 443));
    assert!(covers("net=*", "93.184.216.34", 443));
    assert!(!covers("net=example.com", "a.example.com", 443));
    assert!(!covers("net=example.com:443", "example.com", 80));
    assert!(!covers("net=*.example.com", "example.com", 443));
    assert!(!covers("net=*.example.com", "badexample.com", 443));
    assert!(!covers("net=*.216.34", "93.184.216.34", 443));
}

#[test]
fn a_private_address_is_reached_only_when_a_grant_names_it() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.0.9 172.31.0.1 192.168.0.1 224.0.0.1 :: ::1 ::7f00:1 \
                   ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: fc00::1 fe80::1 ff02::1";
    for address in private.split(' ') {
        let named = format!("net={address}");
        assert!(!reaches(&["net=*", "net=db.example"], "db.example", 80, address), "{address}");
        assert!(!reaches(&["net=*"], address, 80, address), "{address}");
        assert!(reaches(&[&named], address, 80, address), "{address}");
        assert!(reaches(&["net=db.example", &named], "db.example", 80, address), "{address}");
    }
    assert!(!reaches(&["net=db.example", "net=10.0.0.1:81"], "db.example", 80, "10.0.0.1"));
    assert!(reaches(&["net=localhost"], "localhost", 80, "::1"));
    assert!(!reaches(&["net=localhost"], "localhost", 80, "10.0.0.1"));
    assert!(!reaches(&["net=localhost", "net=*"], "db.example", 80, "127.0.0.1"));
}

#[test]
fn every_ipv6_spelling_of_an_ipv4_address_is_judged_as_that_address() {
    let reach = trust(Execution::ReadOnly, &["net=*"]).unwrap().reach("example.com", 80).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..20_000 {
        let bits = random.u32(..);
        let (address, wide) = (Ipv4Addr::from(bits), u128::from(bits));
        for spelling in [0xffff << 32 | wide, 0x64_ff9b << 96 | wide, 0x2002 << 112 | wide << 80] {
            assert_eq!(reach.admits(IpAddr::V6(spelling.into())), reach.admits(address.into()), "{address}");
        }
    }
}

#[test]
fn a_damaged_grant_is_refused_or_prints_as_one_that_means_the_same() {
    let samples =
        ["read=/a=b", "net=*.example.com:8443", "net=[::ffff:10.0.0.1]:80", "net=10.0.0.1", "env=A_1", "exec=true"];
    pier_testkit::fuzz_text(&samples, |text| {
        if let Ok(grant) = text.parse::<Grant>() {
            assert_eq!(grant.to_string().parse::<Grant>().unwrap(), grant);
        }
    });
}
