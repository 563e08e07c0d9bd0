//! The mask. An input is a `.env` file, then a form feed, then what a program prints. A made-up
//! secret is planted in both.

#![no_main]

use pinion_config::secrets::{MASK, Secrets};

const PLANTED: &str = "q7Zt4mXw9Kd2Rb8Vn3Lp";

fn line_ends(text: &str) -> Vec<u8> {
    text.bytes().filter(|byte| matches!(byte, b'\n' | b'\r')).collect()
}

/// What a user sees of `text` if it arrives `step` bytes at a time.
fn streamed(secrets: &Secrets, text: &str, step: usize) -> String {
    let mut shown = String::new();
    let mut given = 0;
    let mut come = 0;
    while come < text.len() {
        come = text.ceil_char_boundary(come + step);
        let held = if come == text.len() { 0 } else { secrets.unfinished(&text[..come]) };
        let end = given.max(come - held);
        shown += &secrets.mask_part(&text[..come], given..end);
        given = end;
    }
    shown
}

fn check(file: &str, output: &str) {
    let secrets = Secrets::of_env_file(&format!("{file}\nAPI_TOKEN={PLANTED}\n"));
    let (before, after) = output.split_at(output.floor_char_boundary(output.len() / 2));
    let text = format!("{before} {PLANTED}{after}");

    let masked = secrets.mask(&text);
    assert!(!masked.contains(PLANTED), "the secret shows in {masked:?}");
    assert_eq!(line_ends(&masked), line_ends(&text), "line numbers moved in {masked:?}");
    if !text.contains('[') {
        let mut rest = text.as_str();
        for kept in masked.split(MASK) {
            let Some((_, later)) = rest.split_once(kept) else { panic!("{kept:?} was made up") };
            rest = later;
        }
    }

    // The fuzzer can learn pieces of the secret, and a piece alone is not one.
    let start = &PLANTED[..4];
    if !output.contains(start) {
        let shown = streamed(&secrets, &text, 1 + output.len() / 8);
        assert!(!shown.contains(start), "the secret's start was streamed in {shown:?}");
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(input) = str::from_utf8(input) {
        let (file, output) = input.split_once('\x0c').unwrap_or(("", input));
        check(file, output);
    }
});
