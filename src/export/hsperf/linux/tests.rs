//! The rules for sharing a directory, each in a temporary one.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::process;

use rustix::fs::{CWD, FileType, FlockOperation, Mode, flock, mknodat};
use rustix::io::{FdFlags, fcntl_getfd};
use rustix::process::geteuid;
use tempfile::TempDir;

use super::{Directory, SharedFile, complete, install, sys};

const IMAGE: &[u8] = b"counters";

struct Place {
    root: TempDir,
    directory: PathBuf,
    file: PathBuf,
}

impl Place {
    fn missing() -> Self {
        let root = TempDir::new().unwrap();
        let directory = root.path().join("hsperfdata_test");
        Self { root, file: directory.join(process::id().to_string()), directory }
    }

    fn with_mode(mode: u32) -> Self {
        let place = Self::missing();
        fs::create_dir(&place.directory).unwrap();
        fs::set_permissions(&place.directory, Permissions::from_mode(mode)).unwrap();
        place
    }

    fn with_file(contents: &str) -> Self {
        let place = Self::with_mode(0o755);
        fs::write(&place.file, contents).unwrap();
        place
    }

    fn open(&self) -> Directory {
        Directory::open(&self.directory, geteuid().as_raw()).unwrap()
    }

    fn create(&self) -> io::Result<SharedFile> {
        SharedFile::create_in(&self.directory, IMAGE)
    }

    fn refusal(&self) -> ErrorKind {
        self.create().unwrap_err().kind()
    }

    fn contents(&self) -> Vec<u8> {
        fs::read(&self.file).unwrap()
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.directory).unwrap().count()
    }

    fn lock(&self) -> rustix::io::Result<File> {
        let file = File::open(&self.file).unwrap();
        flock(&file, FlockOperation::NonBlockingLockExclusive).map(|()| file)
    }
}

#[test]
fn the_file_is_private_locked_and_whole_pages_and_goes_when_dropped() {
    let place = Place::missing();
    let mut shared = place.create().unwrap();

    let status = fs::metadata(&place.file).unwrap();
    assert_eq!((status.mode() & 0o777, status.nlink()), (0o600, 1));
    assert_eq!(status.len(), rustix::param::page_size() as u64);
    assert!(place.lock().is_err());
    shared.update(b"COUNTERS updated", &[12..16, 8..12]).unwrap();
    assert!(place.contents().starts_with(b"counters updated\0"));

    drop(shared);
    assert_eq!(place.files(), 0);
}

#[test]
fn a_stale_file_is_replaced_and_not_written_to() {
    let place = Place::with_file("stale");
    let other_name = place.root.path().join("kept");
    fs::hard_link(&place.file, &other_name).unwrap();

    let _shared = place.create().unwrap();
    assert!(place.contents().starts_with(IMAGE));
    assert_eq!(fs::read(other_name).unwrap(), b"stale");
}

#[test]
fn a_file_that_someone_has_locked_is_left_alone() {
    let place = Place::with_file("alive");
    let _lock = place.lock().unwrap();

    let error = place.create().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AlreadyExists);
    assert!(error.to_string().contains(place.file.to_str().unwrap()), "{error}");
    assert_eq!((place.contents(), place.files()), (b"alive".to_vec(), 1));
}

#[test]
fn a_link_or_a_fifo_with_the_name_is_left_alone() {
    let place = Place::with_mode(0o755);
    let target = place.root.path().join("target");
    fs::write(&target, "precious").unwrap();
    symlink(&target, &place.file).unwrap();
    assert_eq!(place.refusal(), ErrorKind::AlreadyExists);
    assert_eq!(place.contents(), b"precious");

    let place = Place::with_mode(0o755);
    mknodat(CWD, &place.file, FileType::Fifo, Mode::RWXU, 0).unwrap();
    assert_eq!(place.refusal(), ErrorKind::AlreadyExists);
    assert_eq!(place.files(), 1);
}

#[test]
fn a_file_that_has_taken_the_name_since_is_not_removed() {
    let place = Place::missing();
    let shared = place.create().unwrap();
    fs::remove_file(&place.file).unwrap();
    fs::write(&place.file, "newer").unwrap();

    drop(shared);
    assert_eq!(place.contents(), b"newer");
}

#[test]
fn a_symlinked_directory_is_refused() {
    let (place, real) = (Place::missing(), Place::with_mode(0o755));
    symlink(&real.directory, &place.directory).unwrap();
    assert_eq!((place.refusal(), real.files()), (ErrorKind::PermissionDenied, 0));
}

#[test]
fn a_directory_that_others_can_write_is_refused() {
    for place in [0o775, 0o757].map(Place::with_mode) {
        assert_eq!((place.refusal(), place.files()), (ErrorKind::PermissionDenied, 0));
    }
}

// Only root can give a file away, so in these two the process poses as another user.
#[test]
fn another_users_directory_is_refused() {
    let place = Place::with_mode(0o755);
    let error = Directory::open(&place.directory, geteuid().as_raw() + 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
    assert_eq!(error.to_string(), "the directory is another user's");
}

#[test]
fn another_users_file_is_left_alone() {
    let place = Place::with_file("theirs");
    let mut directory = place.open();
    directory.user += 1;
    let error = install(&directory, &process::id().to_string(), IMAGE).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AlreadyExists);
    assert_eq!((place.contents(), place.files()), (b"theirs".to_vec(), 1));
}

#[test]
fn a_named_draft_replaces_only_a_stale_file_and_leaves_nothing_behind() {
    let place = Place::with_file("stale");
    let directory = place.open();
    let name = process::id().to_string();
    let install = |image| complete(&directory.named_draft()?, &name, image);

    let _first = install(IMAGE).unwrap();
    assert_eq!(install(b"second").unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert!(place.contents().starts_with(IMAGE));
    assert_eq!(place.files(), 1);
}

#[test]
fn a_draft_is_not_passed_on_to_a_program_that_the_process_starts() {
    let place = Place::missing();
    let directory = place.open();
    let draft = directory.named_draft().unwrap();
    assert!(fcntl_getfd(draft.file()).unwrap().contains(FdFlags::CLOEXEC));
}

#[test]
fn an_id_has_its_accounts_name_or_none() {
    assert_eq!(sys::account_name(0).as_deref(), Some("root"));
    assert_eq!(sys::account_name(0x7654_3210), None);
}
