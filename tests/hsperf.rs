//! The hsperfdata file, as a reader of the format sees it.

mod support;

#[cfg(not(target_os = "linux"))]
#[test]
fn other_systems_are_unsupported() {
    let recorder = support::Clocks::default().recorder(1);
    let error = mark_stats::export::HsperfFile::create(&recorder).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::Unsupported);
}

#[cfg(target_os = "linux")]
mod hsperf {
    mod contents;
    mod reader;
    mod scene;
}
