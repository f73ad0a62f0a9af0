//! Users' names in the characters that a counter's name may have.

use std::fmt::{self, Display, Write};

/// One part of a dotted name. No two names give the same text.
///
/// Letters and digits stay, and any other byte becomes `_` and two upper-case hex digits. So an `_`
/// before a lower-case letter can't be taken for an escape, and stays too.
pub(super) struct Escaped<'a>(pub(super) &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = self.0.bytes().peekable();
        while let Some(byte) = bytes.next() {
            let joins_words: bool =
                byte == b'_' && bytes.peek().is_some_and(u8::is_ascii_lowercase);
            if byte.is_ascii_alphanumeric() || joins_words {
                f.write_char(byte.into())?;
            } else {
                write!(f, "_{byte:02X}")?;
            }
        }
        Ok(())
    }
}

/// A phase's path, with a dot before each of its names.
pub(super) struct Dotted<'a>(pub(super) &'a str);

impl Display for Dotted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.split('/').try_for_each(|name: &str| write!(f, ".{}", Escaped(name)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Escaped;

    proptest! {
        #[test]
        fn an_escaped_name_decodes_to_itself(name in "([_a5F20. ]|\\PC|\\x00){1,12}") {
            let escaped = Escaped(&name).to_string();
            prop_assert!(escaped.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));

            let is_escape = |at: usize| !escaped.as_bytes()[at + 1].is_ascii_lowercase();
            let as_url: String = escaped
                .char_indices()
                .map(|(at, letter)| if letter == '_' && is_escape(at) { '%' } else { letter })
                .collect();
            prop_assert_eq!(percent_encoding::percent_decode_str(&as_url).decode_utf8()?, name);
        }
    }
}
