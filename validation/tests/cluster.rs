//! The throwaway cluster, on a real installation. Run these with `just smoke`.
#![cfg(unix)]

use std::path::PathBuf;

use pgsim_validation::cluster::Cluster;

fn create(conf: &str) -> Cluster {
    let bindir = std::env::var_os("PGSIM_POSTGRES_18").expect("PGSIM_POSTGRES_18 names a bindir");
    Cluster::create(&PathBuf::from(bindir), conf).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_cluster_takes_its_settings_but_listens_only_in_its_own_folder() {
    let cluster = create("work_mem = 7MB\nlisten_addresses = 'localhost'");
    let server = cluster.start().unwrap();
    assert_eq!(server.sql("SHOW work_mem").unwrap(), "7MB");
    assert_eq!(server.sql("SHOW listen_addresses").unwrap(), "");
    let sockets = server.sql("SHOW unix_socket_directories").unwrap();
    assert_eq!(sockets, cluster.home().to_string_lossy());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_failed_statement_leaves_no_server_and_no_folder() {
    let cluster = create("");
    let home = cluster.home().to_owned();
    let error = cluster.start().and_then(|server| server.sql("SELECT 1 / 0")).unwrap_err();
    assert!(error.to_string().contains("division by zero"), "{error}");
    assert!(!home.join("data/postmaster.pid").exists());
    drop(cluster);
    assert!(!home.exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_will_not_start_says_why() {
    let error = create("no_such_setting = 1").start().unwrap_err();
    assert!(error.to_string().contains("no_such_setting"), "{error}");
}
