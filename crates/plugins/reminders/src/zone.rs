use jiff::Timestamp;
use jiff::tz::{self, TimeZone};
use pier_config::Env;

pub const VARIABLE: &str = "PI_TIMEZONE";

/// The zone that is set, or else the server's, or else UTC.
pub fn configured(env: &Env, problem: &dyn Fn(String)) -> TimeZone {
    let Some(wanted) = env.get(VARIABLE).map(str::trim) else { return of_server() };
    find(wanted).unwrap_or_else(|| {
        let cause = if tz::db().is_definitively_empty() {
            "this machine has no time zone database: install tzdata, or point TZDIR at one"
        } else {
            "it is not an IANA time zone such as Europe/Berlin"
        };
        let zone = of_server();
        problem(format!("{VARIABLE}: cannot use {wanted:?}: {cause}. Reminders use {}.", name(&zone)));
        zone
    })
}

pub fn find(name: &str) -> Option<TimeZone> {
    if name.eq_ignore_ascii_case("UTC") {
        return Some(TimeZone::UTC);
    }
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown())
}

/// A server's zone may have no name, and then goes by its present offset.
pub fn name(zone: &TimeZone) -> String {
    zone.iana_name().map_or_else(|| format!("UTC{}", zone.to_offset(Timestamp::now())), Into::into)
}

fn of_server() -> TimeZone {
    TimeZone::try_system().unwrap_or(TimeZone::UTC)
}
