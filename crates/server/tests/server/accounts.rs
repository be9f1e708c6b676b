use serde_json::json;

use crate::harness::{Deployment, PASSWORD};

#[tokio::test]
async fn the_setup_token_makes_one_account() {
    let pier = Deployment::start().await;
    let token = pier.service.accounts.offer_setup().await.unwrap().unwrap();
    let set_up = |token: &str, name: &str| {
        pier.stranger.post("/api/admin/setup", json!({ "token": token, "name": name, "password": PASSWORD }))
    };

    assert_eq!(set_up("a guess", "guesser").await.refusal(), (401, "unauthenticated"));
    let (one, other) = tokio::join!(set_up(&token, "one"), set_up(&token, "other"));

    assert_eq!((one.status.min(other.status), one.status.max(other.status)), (200, 401));
    assert_eq!(pier.stranger.get("/api/admin/setup").await.ok(), json!({ "needed": false }));
    assert_eq!(pier.service.accounts.offer_setup().await.unwrap(), None);
}

#[tokio::test]
async fn a_change_by_cookie_needs_the_csrf_token_and_the_exact_origin() {
    let pier = Deployment::start().await;
    let page = pier.first_operator().await;
    let mut without_origin = page.clone();
    without_origin.headers.remove("origin");

    for (caller, expected) in [
        (page.with("x-csrf-token", "a guess"), (403, "csrf_invalid")),
        (page.with("origin", &format!("{}0", page.url)), (403, "origin_invalid")),
        (page.with("origin", "null"), (403, "origin_invalid")),
        (without_origin, (403, "origin_invalid")),
        (page, (201, "")),
    ] {
        assert_eq!(caller.post("/api/admin/workspaces", json!({ "name": "team" })).await.refusal(), expected);
    }
}

#[tokio::test]
async fn behind_https_the_cookie_is_secure_and_only_the_public_origin_counts() {
    let pier = Deployment::with_env(&[("PIER_PUBLIC_URL", "https://pier.example/")]).await;
    pier.first_operator().await;

    let login = pier.log_in("First", PASSWORD).await;
    assert!(login.header("set-cookie").ends_with("HttpOnly; SameSite=Lax; Secure"), "{login:?}");
    let page = pier.logged_in(login);

    assert_eq!(page.delete("/api/admin/login").await.refusal(), (403, "origin_invalid"));
    page.with("origin", "https://pier.example").delete("/api/admin/login").await.ok();
    assert_eq!(page.get("/api/admin/login").await.status, 401);
}

#[tokio::test]
async fn ten_wrong_passwords_lock_a_name_whether_or_not_it_exists() {
    let pier = Deployment::start().await;
    pier.first_operator().await;

    for name in ["first", "nobody"] {
        for _ in 0..10 {
            assert_eq!(pier.log_in(name, "not the password").await.message(), "wrong name or password");
        }
        assert_eq!(pier.log_in(name, PASSWORD).await.refusal(), (429, "too_many_attempts"));
    }
}

#[tokio::test]
async fn a_new_password_ends_the_other_logins() {
    let pier = Deployment::start().await;
    let (old, new) = (pier.first_operator().await, "another long password");
    let change = |current: &str, new: &str| old.put("/api/admin/password", json!({ "current": current, "new": new }));

    assert_eq!(change("not the password", new).await.status, 401);
    assert_eq!(change(PASSWORD, "short").await.status, 400);
    let page = pier.logged_in(change(PASSWORD, new).await);

    assert_eq!(old.get("/api/admin/login").await.status, 401);
    assert_eq!(page.get("/api/admin/login").await.ok()["operator"]["name"], "first");
    assert_eq!((pier.log_in("first", PASSWORD).await.status, pier.log_in("first", new).await.status), (401, 200));
}
