//! The queries in `queries/`, built into the binary.

pub(crate) struct Named {
    pub name: &'static str,
    pub sql: &'static str,
}

macro_rules! named {
    ($($name:literal),* $(,)?) => { &[$(Named { name: $name, sql: include_str!(concat!("../../queries/", $name, ".sql")) }),*] };
}

pub(crate) const NAMED: &[Named] = named![
    "time-to-shutdown",
    "tasks-per-instance",
    "slowest-bootstraps",
    "unused-instances",
    "longest-idle-spells",
    "wait-by-hour",
    "task-worker",
    "hours-by-phase",
    "waiting-jobs",
];

impl Named {
    /// The comment on its first line.
    pub fn about(&self) -> &'static str {
        self.sql
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("-- ")
    }
}
