use pgsim_workload::{Release, Settings};

use crate::{assert_refused, assignments, read};

#[test]
fn values_are_read_and_shown_as_the_real_server_does() {
    for line in include_str!("server_answers.tsv").lines().skip(1) {
        let [name, value, expected] = line.split('\t').collect::<Vec<_>>()[..] else { panic!() };
        let mut settings = Settings::defaults(Release::V18);
        let shown = settings.set_in_session(name, value).ok().and_then(|()| settings.show(name));
        assert_eq!(shown.as_deref().unwrap_or("error"), expected, "{name} = {value}");
    }
}

#[test]
fn every_setting_of_every_release_has_a_default() {
    for release in Release::ALL {
        let settings = Settings::defaults(release);
        assert!(settings.definitions().count() > 200);
        for definition in settings.definitions() {
            assert!(settings.show(definition.name).is_some(), "{release} {}", definition.name);
        }
        assert_eq!(settings.bytes("shared_buffers"), Some(128 << 20));
        assert_eq!(settings.bytes("max_wal_size"), Some(1 << 30), "{release}");
        assert_eq!(settings.bytes("wal_buffers"), None);
        assert_eq!(settings.bool("wal_compression"), Some(false));
        assert_eq!(settings.bool("data_checksums"), Some(release >= Release::V18));
        assert_eq!(settings.bool("jit").is_some(), release >= Release::V11);
        assert_eq!(release.to_string().parse(), Ok(release));
    }
}

#[test]
fn defaults_and_types_follow_the_release() {
    let at = Settings::defaults;
    let delays =
        [Release::V11, Release::V12].map(|it| at(it).duration("autovacuum_vacuum_cost_delay"));
    assert_eq!(delays, [Some(20_000), Some(2_000)]);
    let targets =
        [Release::V13, Release::V14].map(|it| at(it).real("checkpoint_completion_target"));
    assert_eq!(targets, [Some(0.5), Some(0.9)]);
    let mut old = at(Release::V9_6);
    old.set("wal_level", "hot_standby").unwrap();
    old.set("max_wal_size", "40MB").unwrap();
    assert_eq!(
        (old.text("wal_level"), old.bytes("max_wal_size")),
        (Some("replica"), Some(32 << 20))
    );
}

#[test]
fn a_clone_changes_alone_and_resets_to_its_base() {
    let mut base = Settings::defaults(Release::V18);
    base.set("WORK_MEM", "8mb").unwrap();
    let mut session = base.clone();
    session.set("work_mem", "1GB").unwrap();
    session.set("jit", "off").unwrap();
    assert_eq!(session.changed().collect::<Vec<_>>(), ["jit", "work_mem"]);
    assert_eq!(base.bytes("work_mem"), Some(8 << 20));
    ["jit", "work_mem"].iter().try_for_each(|name| session.reset(name, &base)).unwrap();
    assert_eq!(session, base);
}

#[test]
fn unknown_names_lead_to_known_ones() {
    let set = |name, value| Settings::defaults(Release::V18).set(name, value);
    assert_refused(set("shared_bufers", "1GB"), "\"shared_buffers\"");
    assert_refused(set("wal_keep_segments", "1"), "releases 9.5 to 12");
    assert_refused(set("work_mem", "1GiB"), "\"GB\"");
    assert_refused(set("shared_buffers", "8kB"), "128kB to");
    assert_refused(set("wal_level", "replika"), "\"replica\"");
    assert_refused("19".parse::<Release>(), "\"18\"");
    assert_eq!("9.6.24".parse(), Ok(Release::V9_6));
}

#[test]
fn includes_are_read_in_place_and_the_last_entry_wins() {
    let main = "a = 1 # one\n\tB 'it''s # \\'two\\''\ninclude_dir 'conf.d'\n\
                include_if_exists = 'absent'\nx.y=-1.5";
    let files = [
        ("etc/main", main),
        ("etc/conf.d/2.conf", "a=3\ninclude '../more'"),
        ("etc/conf.d/1.conf", "a=2"),
        ("etc/conf.d/.hidden.conf", "?"),
        ("etc/conf.d/3.conf.old", "?"),
        ("etc/more", "\nc = ''"),
    ];
    let workload = read("--conf etc/main", &files).unwrap();
    assert_eq!(assignments(&workload), "conf.b=it's # 'two' conf.a=3 conf.c= conf.x.y=-1.5");
    assert_eq!(workload.assignments[2].position.line, 2);
}

#[test]
fn faulty_lines_are_refused_with_their_place() {
    for (text, words) in [
        ("\nshared_buffers = 128 MB", "c:2: cannot read"),
        ("work_mem =", "name = value"),
        ("a = 'open", "close the quote"),
        ("[section]", "name = value"),
        ("include './c'", "includes itself: c -> c"),
        ("include 'absent'", "c:1: cannot read \"absent\""),
    ] {
        assert_refused(read("--conf c", &[("c", text)]), words);
    }
}

#[test]
fn a_file_must_spell_a_unit_as_the_server_does() {
    let conf = |text| read("--conf c", &[("c", text)]);
    assert_refused(conf("jit = off\nwork_mem = 8mb"), "c:2: \"8mb\" is not a valid value");
    assert!(conf("work_mem = 8mb\nwork_mem = 8MB\napplication_name = 8mb").is_ok());
}
