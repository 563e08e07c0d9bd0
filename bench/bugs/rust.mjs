// The entries have the form that typescript.mjs describes.
export default {
  'stray-semicolon': {
    source: `pub fn area(width: u32, height: u32) -> u32 {
    width * height;
}`,
    fix: ['height;', 'height'],
    cases: [['area(3, 4)', '12']],
  },
  'immutable-binding': {
    source: `pub fn squares(count: u32) -> Vec<u32> {
    let result = Vec::new();
    for n in 1..=count {
        result.push(n * n);
    }
    result
}`,
    fix: ['let result', 'let mut result'],
    cases: [['squares(3)', 'vec![1, 4, 9]']],
  },
  'use-after-move': {
    source: `pub fn with_length(text: String) -> (String, usize) {
    (text, text.len())
}`,
    fix: ['(text, ', '(text.clone(), '],
    cases: [['with_length("abc".to_string())', '("abc".to_string(), 3)']],
  },
  'unsigned-underflow': {
    source: `pub fn distance(a: u32, b: u32) -> u32 {
    a - b
}`,
    fix: ['a - b', 'a.abs_diff(b)'],
    cases: [
      ['distance(2, 5)', '3'],
      ['distance(5, 2)', '3'],
    ],
  },
  'counts-bytes': {
    source: `pub fn fits(label: &str, max_characters: usize) -> bool {
    label.len() <= max_characters
}`,
    fix: ['len()', 'chars().count()'],
    cases: [
      ['fits("café", 4)', 'true'],
      ['fits("cafes", 4)', 'false'],
    ],
  },
  'maximum-starts-at-zero': {
    source: `pub fn warmest(readings: &[i32]) -> i32 {
    let mut best = 0;
    for &reading in readings {
        if reading > best {
            best = reading;
        }
    }
    best
}`,
    fix: ['best = 0', 'best = i32::MIN'],
    cases: [
      ['warmest(&[-7, -2, -5])', '-2'],
      ['warmest(&[1, 9, 3])', '9'],
    ],
  },
};
