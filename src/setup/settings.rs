//! The text of `MARK_STATS`: items that are separated by commas.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};

use percent_encoding::percent_decode;

use super::os;

const ITEMS: &str = "run=FILE, log=FILE, jfr=FILE, trace=FILE, hsperf, summary, \
                     max_size=BYTES, keep=FILES, listed_runs=COUNT, budget=off and markers";
/// A rotation renames every kept file, which must not take long.
const MAX_KEPT: u32 = 1000;
/// Enough of an item for its author to know it by, in bytes.
const QUOTED: usize = 60;

/// An output that the text asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    #[cfg(feature = "setup")]
    Run(Pattern),
    Log(Pattern),
    LogToStderr,
    Jfr(Pattern),
    #[cfg(feature = "trace")]
    Trace(Pattern),
    #[cfg(feature = "hsperf")]
    Hsperf,
    Summary,
}

impl Wanted {
    pub(super) fn path(&self) -> Option<&Pattern> {
        match self {
            #[cfg(feature = "setup")]
            Self::Run(path) => Some(path),
            #[cfg(feature = "trace")]
            Self::Trace(path) => Some(path),
            Self::Log(path) | Self::Jfr(path) => Some(path),
            _ => None,
        }
    }
}

/// A file's name, in pieces between which the process id goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern(Vec<OsString>);

impl Pattern {
    fn parse(text: &[u8]) -> Result<Self, &'static str> {
        if text.split(u8::is_ascii_whitespace).skip(1).any(|word: &[u8]| word.contains(&b'=')) {
            return Err("put commas between items, or write %20 for a space in a name");
        }
        let mut escapes = text.split(|&byte: &u8| byte == b'%');
        let (mut pieces, mut last): (Vec<Vec<u8>>, Vec<u8>) =
            (Vec::new(), escapes.next().unwrap_or_default().to_vec());
        for escape in escapes {
            match escape {
                [b'p', rest @ ..] => pieces.push(std::mem::replace(&mut last, rest.to_vec())),
                [high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                    last.push(b'%');
                    last.extend(escape);
                }
                _ => return Err("write %p for the process id, %2C for a comma and %25 for a %"),
            }
        }
        let decode = |piece: Vec<u8>| os::name_of(percent_decode(&piece).collect());
        let pieces: Option<Vec<OsString>> = pieces.into_iter().chain([last]).map(decode).collect();
        pieces.map(Self).ok_or("the name is not UTF-8")
    }

    pub(super) fn expand(&self, process: u32) -> OsString {
        self.0.join(OsStr::new(&process.to_string()))
    }

    pub(super) fn has_process_id(&self) -> bool {
        self.0.len() > 1
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rotation {
    /// The bytes that a file may reach. One with a single long line can pass it.
    pub(super) max_size: u64,
    /// How many older files stay beside the current one.
    pub(super) keep: u32,
}

impl Default for Rotation {
    /// 320 MiB in all: a day of stored cycles at about one a second, and little of any disk.
    fn default() -> Self {
        Self { max_size: 64 << 20, keep: 4 }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) outputs: Vec<Wanted>,
    pub(super) rotation: Rotation,
    /// The passes of phases that a record must be able to list.
    pub(super) listed_passes: usize,
    pub(super) lifts_budget: bool,
    /// One line about the items that were left out.
    pub(super) mistake: Option<String>,
}

impl Settings {
    /// Takes every item that is right.
    pub(super) fn parse(text: &[u8]) -> Self {
        let mut settings: Settings = Self::default();
        let items = text.split(|&byte: &u8| byte == b',').map(<[u8]>::trim_ascii);
        let mut mistakes = items
            .filter(|item: &&[u8]| !item.is_empty())
            .filter_map(|item: &[u8]| Some((item, settings.take(item).err()?)));
        let mistake: Option<String> = mistakes.next().map(|(item, cause): (&[u8], String)| {
            let quoted: Cow<'_, str> = String::from_utf8_lossy(&item[..item.len().min(QUOTED)]);
            match mistakes.count() {
                0 => format!("ignoring {quoted:?}: {cause}"),
                more => format!("ignoring {quoted:?} (and {more} more): {cause}"),
            }
        });
        Self { mistake, ..settings }
    }

    fn take(&mut self, item: &[u8]) -> Result<(), String> {
        let mut parts = item.splitn(2, |&byte: &u8| byte == b'=').map(<[u8]>::trim_ascii);
        let name: &str =
            parts.next().and_then(|name: &[u8]| str::from_utf8(name).ok()).unwrap_or_default();
        let value: Option<&[u8]> = parts.next();
        let file = || {
            Pattern::parse(value.filter(|file: &&[u8]| !file.is_empty()).ok_or("it needs `=FILE`")?)
        };
        let alone = |wanted: Wanted| value.map_or(Ok(wanted), |_| Err("it takes no value"));
        let text: &str =
            value.and_then(|value: &[u8]| str::from_utf8(value).ok()).unwrap_or_default();
        let lacking =
            |feature: &str| format!("the program was built without the feature `{feature}`");

        let wanted: Wanted = match name {
            "run" if !cfg!(feature = "setup") => return Err(lacking("setup")),
            "trace" if !cfg!(feature = "trace") => return Err(lacking("trace")),
            "hsperf" if !cfg!(feature = "hsperf") => return Err(lacking("hsperf")),
            "log" if text == "stderr" => Wanted::LogToStderr,
            "run" | "jfr" | "trace" if text == "stderr" => {
                return Err("only the log can go to stderr".to_owned());
            }
            "log" | "run" | "jfr" | "trace" if matches!(text, "stdout" | "-") => {
                return Err("standard output is the program's; name a file".to_owned());
            }
            #[cfg(feature = "setup")]
            "run" => Wanted::Run(file()?),
            "log" => Wanted::Log(file()?),
            "jfr" => Wanted::Jfr(file()?),
            #[cfg(feature = "trace")]
            "trace" => Wanted::Trace(file()?),
            #[cfg(feature = "hsperf")]
            "hsperf" => alone(Wanted::Hsperf)?,
            "summary" => alone(Wanted::Summary)?,
            "max_size" => {
                self.rotation.max_size = size(text).ok_or("it needs a size such as 500K or 64M")?;
                return Ok(());
            }
            "keep" => {
                let files: Option<u32> = text.parse().ok().filter(|&files: &u32| files <= MAX_KEPT);
                self.rotation.keep = files.ok_or(format!("it needs a number up to {MAX_KEPT}"))?;
                return Ok(());
            }
            "listed_runs" => {
                self.listed_passes = text.parse().or(Err("it needs a number"))?;
                return Ok(());
            }
            "budget" => {
                self.lifts_budget = (text == "off").then_some(true).ok_or("it needs `=off`")?;
                return Ok(());
            }
            // The library that is preloaded into programs on libgc reads this one.
            "markers" => {
                return value.map_or(Ok(()), |_: &[u8]| Err("it takes no value".to_owned()));
            }
            _ => return Err(format!("the items are {ITEMS}")),
        };
        if self.outputs.contains(&wanted) {
            return Ok(());
        }
        if wanted.path().is_some()
            && self.outputs.iter().any(|it: &Wanted| it.path() == wanted.path())
        {
            return Err("another output already writes to that file".to_owned());
        }
        self.outputs.push(wanted);
        Ok(())
    }
}

/// Bytes, from a number that may end in `K`, `M` or `G`, for powers of 1024. `None` for 0.
fn size(text: &str) -> Option<u64> {
    let (digits, unit): (&str, &str) =
        text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let power: usize =
        ["", "K", "M", "G"].iter().position(|known: &&str| known.eq_ignore_ascii_case(unit))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power)).filter(|&bytes: &u64| bytes > 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Settings {
        Settings::parse(text.as_bytes())
    }

    impl From<&str> for Pattern {
        fn from(name: &str) -> Self {
            Self(vec![name.into()])
        }
    }

    #[test]
    fn spaces_empty_items_and_repeats_change_nothing() {
        let settings = parse(" log = a b ,, summary,summary,log=stderr,\r\n");
        let expected = [Wanted::Log("a b".into()), Wanted::Summary, Wanted::LogToStderr];
        assert_eq!((&settings.outputs[..], settings.mistake), (&expected[..], None));
    }

    #[test]
    fn a_name_can_hold_the_process_id_and_any_sign() {
        assert_eq!(Pattern::parse(b"a=%p/%p0%2C%25p").unwrap().expand(42), "a=42/420,%p");
    }

    #[test]
    fn sizes_are_in_powers_of_1024() {
        let sizes = ["7", "2k", "3M", "1G", "0", "", "M", "1.5M", "-1", "99999999999G"].map(size);
        assert_eq!(sizes[..4], [7, 2048, 3 << 20, 1 << 30].map(Some));
        assert_eq!(sizes[4..], [None; 6]);
    }

    #[test]
    fn a_mistake_is_named_and_the_rest_is_kept() {
        for (item, cause) in [
            ("1", "the items are run=FILE, log=FILE"),
            ("jfr", "it needs `=FILE`"),
            ("log=", "it needs `=FILE`"),
            ("jfr=stderr", "only the log"),
            ("log=stderr jfr=b", "put commas between items"),
            ("log=stdout", "standard output is"),
            ("summary=no", "it takes no value"),
            ("log=gc-%t", "write %p for the process id"),
            ("jfr=a", "another output already writes to that file"),
            ("max_size=big", "it needs a size"),
            ("listed_runs=all", "it needs a number"),
            ("budget=2%", "it needs `=off`"),
            ("markers=2", "it takes no value"),
            ("keep=1001", "it needs a number up to 1000"),
        ] {
            let Settings { outputs, mistake, .. } = parse(&format!("log=a,{item},jfr=b"));
            assert_eq!(outputs, [Wanted::Log("a".into()), Wanted::Jfr("b".into())]);
            let mistake = mistake.unwrap();
            assert!(mistake.starts_with(&format!("ignoring {item:?}: {cause}")), "{mistake}");
        }
        let Settings { outputs, mistake, .. } = parse("x,y,summary,z");
        assert_eq!(outputs, [Wanted::Summary]);
        assert!(mistake.unwrap().starts_with("ignoring \"x\" (and 2 more): "));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_bytes_give_at_most_one_short_line(
            text in proptest::string::bytes_regex(
                "(run|log|jfr|keep|max_size|summary|[=,%p0-9KG]|(?s-u:.)){0,80}"
            ).unwrap()
        ) {
            let mistake = Settings::parse(&text).mistake.unwrap_or_default();
            prop_assert!(mistake.len() < 600 && !mistake.contains(char::is_control), "{mistake}");
        }
    }
}
