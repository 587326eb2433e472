//! JavaScript that cuts an emoji in half yields a JSON escape that no Rust string can hold. The
//! message around it would be dropped, and its caller left waiting, so it becomes U+FFFD.

/// The length of `\ud83d`.
const ESCAPE: usize = 6;

/// Mends a whole message.
pub fn replace_lone(json: &mut [u8]) {
    replace_before(json, json.len());
}

/// Mends the escapes that start before `end`, and says where the first that it left may start.
fn replace_before(json: &mut [u8], end: usize) -> usize {
    fn unit(json: &[u8], at: usize) -> Option<u16> {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    }
    let mut at = 0;
    while let Some(gap) = json.get(at..end).and_then(|rest| rest.iter().position(|b| *b == b'\\')) {
        at += gap;
        match (unit(json, at), unit(json, at + ESCAPE)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += ESCAPE,
            (Some(0xD800..0xE000), _) => json[at..at + ESCAPE].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    at.clamp(end, json.len())
}

/// Mends JSON lines that come in chunks, which may end in the middle of an escape.
#[derive(Default)]
pub struct LineMender {
    held: Vec<u8>,
}

impl LineMender {
    /// What can be passed on now, which includes every whole line.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut json = [&self.held, chunk].concat();
        let lines_end = json.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let end = lines_end.max(json.len().saturating_sub(2 * ESCAPE));
        let settled = replace_before(&mut json, end);
        self.held = json.split_off(settled);
        json
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced_wherever_the_chunks_end() {
        let line = concat!(r#""\ud83d \ud83d\ude00 \ude00 \\ud83d \u00e9\ud83d""#, "\n");
        for size in 1..=line.len() {
            let mut mender = LineMender::default();
            let chunks = line.as_bytes().chunks(size);
            let json = Vec::from_iter(chunks.flat_map(|chunk| mender.push(chunk)));
            let text: String = serde_json::from_slice(&json).unwrap();
            assert_eq!(text, "\u{fffd} 😀 \u{fffd} \\ud83d é\u{fffd}", "chunks of {size}");
        }
    }
}
