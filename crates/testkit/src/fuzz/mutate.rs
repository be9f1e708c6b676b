//! One random change to an input. `donor` is a sample that it may borrow from.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

/// Enough for recursion to overflow a stack, and for quadratic work to show.
const LONGEST_REPEAT: usize = 1 << 16;

/// Split at spaces. The letters change their length when their case changes.
const SIGNS: &str = "\0 \n \r \r\n \n\n \t \" ' ` ``` \\ \\u \\ud83d [ ] { } ( ) < > & * _ ~ | # $ % : ; , = - + . .. / @ \
                     é İ ß ẞ 😀 \u{301} \u{a0} \u{feff} \u{2028} \u{202e}";
const NUMBERS: &str = "0 -1 255 65536 2147483648 4294967295 4294967296 9223372036854775807 -9223372036854775808 \
                       18446744073709551615 99999999999999999999999 1e308 1e-320 0.5";

pub fn bytes(random: &mut Rng, input: &mut Vec<u8>, donor: &impl AsRef<[u8]>) {
    let (donor, place) = (donor.as_ref(), span(random, input.len()));
    let point = place.start..place.start;
    let (replaced, with) = match random.u8(..11) {
        0 => (place, vec![]),
        1 => (place.start..input.len(), vec![]),
        2 => (place.clone(), place.map(|_| random.u8(..)).collect()),
        3 => (place.clone(), vec![[0, 0x7f, 0x80, 0xff][random.usize(..4)]; place.len()]),
        4 => (point, donor[span(random, donor.len())].to_vec()),
        5 => (place.start..input.len(), donor[random.usize(..=donor.len())..].to_vec()),
        6 | 7 => (point, word(random, SIGNS).into()),
        8 => (digits_from(input, place.start), word(random, NUMBERS).into()),
        9 => {
            let piece = if random.bool() { &input[place] } else { word(random, SIGNS).as_bytes() };
            (point, piece.repeat(random.usize(..=LONGEST_REPEAT) / piece.len().max(1)))
        }
        _ => {
            let byte = input.get(place.start).map_or(0, |byte| byte ^ (1 << random.u8(..8)));
            (place.start..input.len().min(place.start + 1), vec![byte])
        }
    };
    input.splice(replaced, with);
}

pub fn json(random: &mut Rng, input: &mut Value, donor: &Value) {
    let mut donor = donor.clone();
    let (borrowed, place) = (part(random, &mut donor).take(), part(random, input));
    match (random.u8(..8), place) {
        (0..3, Value::String(text)) => {
            let mut changed = std::mem::take(text).into_bytes();
            bytes(random, &mut changed, &borrowed.to_string());
            *text = String::from_utf8_lossy(&changed).into_owned();
        }
        (0..2, Value::Array(items)) => drop(items.drain(span(random, items.len()))),
        (2, Value::Array(items)) => items.insert(random.usize(..=items.len()), borrowed),
        (3, Value::Array(items)) => random.shuffle(items),
        (0..2, Value::Object(fields)) => fields.retain(|_, _| random.u8(..4) > 0),
        (2..4, Value::Object(fields)) => fields.extend(borrowed.as_object().cloned().unwrap_or_default()),
        (0..5, place @ Value::Number(_)) | (4, place) => *place = word(random, NUMBERS).parse().unwrap_or_default(),
        (5, place) => *place = [json!(null), json!(true), json!(""), json!([]), json!({})][random.usize(..5)].clone(),
        (6, place) => *place = json!([place.take()]),
        (_, place) => *place = borrowed,
    }
}

/// Mostly short, and possibly empty.
fn span(random: &mut Rng, length: usize) -> Range<usize> {
    let (start, longest) = (random.usize(..=length), 1 << random.u8(..7));
    start..length.min(start + random.usize(1..=longest))
}

fn word(random: &mut Rng, words: &'static str) -> &'static str {
    random.choice(words.split(' ').collect::<Vec<_>>()).unwrap_or_default()
}

/// The next run of digits, or else the end.
fn digits_from(input: &[u8], from: usize) -> Range<usize> {
    let start = from + input[from..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
    start..start + input[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Some value within, or seldom the whole.
fn part<'a>(random: &mut Rng, value: &'a mut Value) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if count == 0 || random.u8(..6) == 0 {
        return value;
    }
    let place = random.usize(..count);
    let inner = match value.as_object().and_then(|fields| fields.keys().nth(place).cloned()) {
        Some(key) => &mut value[key],
        None => &mut value[place],
    };
    part(random, inner)
}
