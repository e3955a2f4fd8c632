//! Text as a bag of short runs of letters. Vectors agree in the share of runs that texts share.

use std::iter::zip;

use caseless::Caseless;
use smallvec::SmallVec;
use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::error::ensure;
use crate::kernels::vectorised;
use crate::quick::mix;

/// The limit on a canonical text, in UTF-8.
pub const MAX_BYTES: usize = 1 << 16;

/// The most features that are worked out side by side.
pub const GROUP: usize = 16;

/// Hashes, with repeats.
pub type Features = SmallVec<[u64; 64]>;

/// Unicode's compatibility caseless form (definition D146), composed again for display.
pub fn canonical(text: &str) -> Result<String> {
    let check = |len: usize, limit: usize| {
        ensure!(
            len <= limit,
            Invalid,
            "a text key may have {MAX_BYTES} bytes, not {len}; split it"
        );
        Ok(())
    };
    // Folding shrinks no text to under a quarter, so anything longer is refused unread.
    check(text.len(), 4 * MAX_BYTES)?;
    let folded: String = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfd().default_case_fold().nfkd().default_case_fold().nfkc().collect()
    };
    check(folded.len(), MAX_BYTES)?;
    Ok(folded)
}

/// In order.
pub fn features(text: &str) -> Features {
    let mut features = Features::new();
    each_group_of_features(text, |group| features.extend_from_slice(group));
    features.sort_unstable();
    features
}

/// Visits each feature once, up to [`GROUP`] at a time.
#[inline(always)]
pub fn each_group_of_features(text: &str, mut visit: impl FnMut(&[u64])) {
    const EDGE: u32 = 0x11_0000;
    let (mut letters, mut rest) = (SmallVec::<[u32; 64]>::from_slice(&[EDGE]), text);
    // ASCII is its own decomposition and no accent moves across it, so it is spared the tables.
    while !rest.is_empty() {
        let end =
            |text: &str, of_ascii| text.bytes().take_while(|it| it.is_ascii() == of_ascii).count();
        let (ascii, others) =
            rest.split_at(if rest.is_ascii() { rest.len() } else { end(rest, true) });
        letters.extend(ascii.bytes().map(u32::from));
        let (others, later) = others.split_at(end(others, false));
        rest = later;
        if others.is_empty() {
            break;
        }
        for letter in others.nfd().map(u32::from) {
            match letter {
                // An accent is one feature of its own, so leaving it off costs less than a typo.
                0x300..=0x36F => visit(&[mix(mix(1, letters[letters.len() - 1]), letter)]),
                // An ideograph says as much as a run of letters, so it is also a feature alone.
                0x3400..=0x9FFF | 0x2_0000..=0x3_FFFF => {
                    visit(&[mix(0, letter)]);
                    letters.push(letter);
                }
                _ => letters.push(letter),
            }
        }
    }
    letters.push(EDGE);
    let count = letters.len();
    letters.extend_from_slice(&[0; GROUP]);
    vectorised(
        #[inline(always)]
        || {
            for start in (0..count).step_by(GROUP) {
                // Runs are 2 and 3 letters long at first, and grow slowly along the text. Otherwise
                // any two long texts in one language would share most of theirs.
                let (shorter, mut hashes) = (2 + (1 + start / 32).ilog2() as usize, [0; GROUP]);
                for at in start..count.min(start + shorter + 1) {
                    for (hash, &letter) in zip(&mut hashes, &letters[at..][..GROUP]) {
                        *hash = mix(*hash, letter);
                    }
                    if at + 1 >= start + shorter {
                        visit(&hashes[..GROUP.min(count - at)]);
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_those_of_unicode_16() {
        assert_eq!(caseless::UNICODE_VERSION, (16, 0, 0));
        assert_eq!(unicode_normalization::UNICODE_VERSION, (16, 0, 0));
    }

    /// Loading refuses a key that is not canonical, so a second pass must change nothing.
    #[test]
    fn canonical_text_is_left_alone() {
        for letter in ('\0'..'\u{2FA20}').filter(|c| !('\u{3400}'..'\u{A000}').contains(c)) {
            for text in [format!("{letter}"), format!("{letter}\u{345}\u{301}")] {
                let once = canonical(&text).unwrap();
                assert_eq!(canonical(&once).unwrap(), once, "{text:?}");
            }
        }
    }
}
