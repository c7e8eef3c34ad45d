//! The real server's configuration: the simulation's, less what could reach outside the cluster.
//!
//! People pass the `postgresql.conf` of a live server. Its `archive_command` would write into that
//! server's archive, and its `synchronous_standby_names` would make every commit wait for ever.

use pgsim_workload::Settings;
use wildmatch::WildMatch;

const WITHHELD: [&str; 24] = [
    "*_command",
    "*_directory",
    "*_file",
    "archive_*",
    "bonjour*",
    "default_tablespace",
    "event_source",
    "krb_*",
    "listen_addresses",
    "log_destination",
    "log_file*",
    "logging_collector",
    "port",
    "primary_*",
    "recovery_*",
    "ssl*",
    "sync_replication_slots",
    "synchronized_standby_slots",
    "synchronous_standby_names",
    "syslog_*",
    "temp_tablespaces",
    "unix_socket_*",
    // Extensions may start workers that connect elsewhere, and the simulation has none.
    "*_preload_libraries",
    "oauth_*",
];
/// The one that samples wait events, and one whose backend may not have exited yet.
const OUR_CONNECTIONS: u32 = 2;

fn is_withheld(name: &str) -> bool {
    WITHHELD.iter().any(|pattern| WildMatch::new(pattern).matches(name))
}

pub fn withheld(settings: &Settings) -> Vec<&str> {
    settings.changed().filter(|name| is_withheld(name)).collect()
}

/// The lines to add to a new `postgresql.conf`, with room for `connections` besides our own.
pub fn conf(settings: &Settings, connections: u32) -> String {
    let line = |name: &str| {
        let value = settings.show(name)?.replace('\\', "\\\\").replace('\'', "''");
        Some(format!("{name} = '{}'\n", value.replace('\n', "\\n").replace('\r', "\\r")))
    };
    let is_word = |name: &str| name.chars().all(|it| it.is_alphanumeric() || "_.$".contains(it));
    let is_passed = |name: &&str| is_word(name) && !is_withheld(name) && *name != "data_checksums";
    let mut conf: String = settings.changed().filter(is_passed).filter_map(line).collect();
    let needed = connections + OUR_CONNECTIONS;
    if settings.integer("max_connections") < Some(needed.into()) {
        conf += &format!("max_connections = {needed}\n");
    }
    conf
}

pub fn initdb_flags(settings: &Settings) -> &'static [&'static str] {
    let checksums = |settings: &Settings| settings.bool("data_checksums") == Some(true);
    match (checksums(&Settings::defaults(settings.release())), checksums(settings)) {
        (false, true) => &["--data-checksums"],
        (true, false) => &["--no-data-checksums"],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use pgsim_workload::Release;

    use super::*;

    #[test]
    fn a_live_servers_settings_stay_inside_the_cluster_and_values_stay_values() {
        let mut settings = Settings::defaults(Release::V14);
        for (name, value) in [
            ("archive_command", "cp %p /backup/%f"),
            ("data_checksums", "on"),
            ("hba_file", "/etc/pg_hba.conf"),
            ("search_path", "it's\nport = 1"),
            ("stats_temp_directory", "/run/live"),
            ("synchronous_standby_names", "*"),
            ("work_mem", "8192"),
        ] {
            settings.set(name, value).unwrap();
        }
        let expected =
            "search_path = 'it''s\\nport = 1'\nwork_mem = '8MB'\nmax_connections = 102\n";
        assert_eq!(conf(&settings, 100), expected);
        assert_eq!(withheld(&settings).len(), 4);
        assert_eq!(initdb_flags(&settings), ["--data-checksums"]);
    }
}
