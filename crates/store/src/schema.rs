//! The migrations, and the statements of each subject. All are written once, for SQLite and PostgreSQL.

/// In order. A database records how many it has had.
pub(crate) const MIGRATIONS: &[&str] = &[
    // One to a line.
    include_str!("../migrations/001_runs.sql"),
    include_str!("../migrations/002_accounts.sql"),
    include_str!("../migrations/003_queue.sql"),
    include_str!("../migrations/004_questions_and_logs.sql"),
    include_str!("../migrations/005_skills_and_actions.sql"),
    include_str!("../migrations/006_chats.sql"),
    include_str!("../migrations/007_timers_and_children.sql"),
    include_str!("../migrations/008_daily_costs.sql"),
    include_str!("../migrations/009_records.sql"),
    include_str!("../migrations/010_waiting_messages_and_aborts.sql"),
];

/// Declares a module's statements. `$1` is the workspace, where there is one.
///
/// A statement may end in `FOR UPDATE`, `FOR NO KEY UPDATE` or `FOR UPDATE SKIP LOCKED`. SQLite has one writer
/// at a time, and drops the clause.
macro_rules! statements {
    ($($name:ident = $sql:expr;)*) => {
        $(pub(crate) const $name: &str = $sql;)*
        #[cfg(test)]
        pub(crate) const STATEMENTS: &[(&str, &str)] = &[$((stringify!($name), $name)),*];
    };
}
pub(crate) use statements;

#[cfg(test)]
const SUBJECTS: &[&[(&str, &str)]] = &[
    crate::database::postgres::STATEMENTS,
    crate::accounts::STATEMENTS,
    crate::actions::STATEMENTS,
    crate::charges::STATEMENTS,
    crate::chats::STATEMENTS,
    crate::chats::inbox::STATEMENTS,
    crate::chats::outbox::STATEMENTS,
    crate::chats::seats::STATEMENTS,
    crate::inspection::STATEMENTS,
    crate::lease::STATEMENTS,
    crate::lease::change::STATEMENTS,
    crate::owners::STATEMENTS,
    crate::logs::STATEMENTS,
    crate::questions::STATEMENTS,
    crate::queue::admission::STATEMENTS,
    crate::queue::children::STATEMENTS,
    crate::queue::claims::STATEMENTS,
    crate::queue::turns::STATEMENTS,
    crate::queue::orders::STATEMENTS,
    crate::queue::recovery::STATEMENTS,
    crate::queue::waiting::STATEMENTS,
    crate::records::STATEMENTS,
    crate::records::jobs::STATEMENTS,
    crate::retention::STATEMENTS,
    crate::skills::STATEMENTS,
    crate::spending::STATEMENTS,
    crate::timers::STATEMENTS,
    crate::usage::STATEMENTS,
    crate::views::openings::STATEMENTS,
    crate::views::runs::STATEMENTS,
    crate::views::sayings::STATEMENTS,
    crate::views::threads::STATEMENTS,
    crate::workspaces::STATEMENTS,
    crate::workspaces::members::STATEMENTS,
];

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::{MIGRATIONS, SUBJECTS};

    #[test]
    fn postgresql_accepts_the_schema_and_every_statement() {
        let url = std::env::var("PIER_TEST_POSTGRES").expect("scripts/test starts PostgreSQL and sets this");
        let prepared =
            SUBJECTS.concat().into_iter().map(|(name, sql)| format!("PREPARE {name} AS {sql}; DEALLOCATE {name};"));
        let script = format!("BEGIN; {} {} ROLLBACK;", MIGRATIONS.concat(), prepared.collect::<String>());

        let output = Command::new("psql").args([&url, "-X", "-v", "ON_ERROR_STOP=1", "-c", &script]).output().unwrap();

        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
