use serde_json::{Value, json};

use super::server::Server;
use super::{expect, probe, probing_home, results_of, with_node};

const DENIED: &str = "failed: ERR_ACCESS_DENIED";

fn fetch(url: String, init: Value) -> Value {
    json!({ "probe": "fetch", "target": url, "init": init })
}

#[test]
fn a_net_grant_holds_across_redirects_and_read_only_cannot_post() {
    let (home, granted, other) = (probing_home(), Server::start(), Server::start());
    expect(
        &home,
        &format!("--execution read-only --allow net=127.0.0.1:{}", granted.port),
        &[
            (probe("fetch", granted.url("/302?/hello")), "ok: hello"),
            (fetch(granted.url("/hello"), json!({ "method": "HEAD" })), "ok"),
            (fetch(granted.url("/echo"), json!({ "method": "POST", "body": "x" })), DENIED),
            (probe("fetch", other.url("/hello")), DENIED),
            (probe("fetch", granted.url(&format!("/302?{}", other.url("/hello")))), DENIED),
            (probe("fetch", format!("http://localhost:{}/hello", granted.port)), DENIED),
        ],
    );
    assert_eq!(other.requests(), [""; 0]);
}

#[test]
fn loopback_is_closed_in_every_spelling_until_a_grant_names_it() {
    let (home, server) = (probing_home(), Server::start());
    let get = |host| probe("fetch", format!("http://{host}:{}/hello", server.port));
    let hosts = ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"];

    expect(&home, "--execution read-only --allow net=*", &hosts.map(|host| (get(host), DENIED)));
    assert_eq!(server.requests(), [""; 0]);
    expect(&home, "--execution read-only --allow net=localhost", &[(get("localhost"), "ok: hello")]);
}

#[test]
fn fetch_through_the_host_does_what_node_s_own_does() {
    let (home, server, other) = (probing_home(), Server::start(), Server::start());
    let post = |path: &str| {
        fetch(server.url(path), json!({ "method": "POST", "body": "é", "headers": { "Authorization": "mine" } }))
    };
    let manual = json!({ "probe": "head", "target": server.url("/302?/hello"), "init": { "redirect": "manual" } });
    let cases = [
        (probe("head", server.url("/302?/hello")), "ok: 200,Fine,true,/hello"),
        (manual, "ok: 302,Moved,false,/302"),
        (fetch(server.url("/302?/hello"), json!({ "redirect": "error" })), "failed: unexpected redirect"),
        (probe("fetch", server.url("/circle")), "failed: redirect count exceeded"),
        (post("/307?/echo"), "ok: POST [mine] [é]"),
        (post("/303?/echo"), "ok: GET [mine] []"),
        (post(&format!("/308?{}", other.url("/echo"))), "ok: POST [] [é]"),
        (fetch(server.url("/length"), json!({ "method": "POST" })), "ok: [0]"),
        (probe("fetch", server.url("/gzip")), "ok: hello"),
        (probe("size", server.url("/large")), "ok: 1048576"),
        (probe("fetch", server.url("/short")), "failed: UND_ERR_"),
        (probe("abortBody", server.url("/endless")), "failed: AbortError"),
        (probe("timeOut", server.url("/silent")), "failed: TimeoutError"),
        (probe("fetch", "data:text/plain;base64,aGk="), "ok: hi"),
    ];

    expect(&home, "--execution sandboxed --allow net=127.0.0.1", &cases);
    expect(&home, "", &cases);
}

#[test]
fn requests_past_the_number_that_may_be_open_wait_their_turn() {
    let (home, server) = (probing_home(), Server::start());
    expect(&home, "--execution read-only --allow net=127.0.0.1", &[(probe("many", server.url("/hello")), "ok: 2500")]);
}

#[test]
fn raw_sockets_need_a_grant_of_their_own_and_are_never_unix_sockets() {
    let (home, server) = (probing_home(), Server::start());
    let _listener = std::os::unix::net::UnixListener::bind(home.path("work/socket")).unwrap();
    home.write("plugin/sockets.ts", include_str!("../fixtures/sockets.ts"));
    for (flags, expected) in [
        ("--execution read-only --allow net=*", "EPERM EPERM"),
        ("--execution sandboxed --allow net=127.0.0.1", "EPERM EPERM"),
        ("--execution sandboxed --allow net=*", "EPERM EPERM"),
        ("--execution sandboxed --allow sockets --allow write=.", "connected EPERM"),
        ("", "connected connected"),
    ] {
        home.write("plugin/port.json", &server.port.to_string());
        let mut command = with_node(&home, &["-e", "../plugin/sockets.ts", "[]"]);
        assert_eq!(results_of(&home, command.args(flags.split_whitespace())).1.stderr.trim(), expected);
    }
}
