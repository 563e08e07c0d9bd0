//! Reading a reviewer's reply, which keeps to the format that it was asked for only more or less.

use pinion_protocol::Severity;
use serde_json::Value;

/// How many opening brackets of a reply are tried as the start of its JSON.
const MAX_STARTS: usize = 200;
const LIST_KEYS: [&str; 3] = ["findings", "issues", "comments"];
const FILE_KEYS: [&str; 4] = ["file", "path", "filename", "file_path"];

#[derive(Debug, PartialEq)]
pub(super) struct Reply {
    pub assessment: String,
    /// `None` if the reply held no list.
    pub claims: Option<Vec<Claim>>,
}

/// A finding as the model gave it, not yet checked against the diff.
#[derive(Debug, PartialEq)]
pub(super) struct Claim {
    pub file: String,
    /// The first and last line, from 1; 0 if none was given.
    pub lines: (usize, usize),
    pub severity: Severity,
    pub message: String,
    pub suggestion: Option<String>,
}

/// A severity by its own name, or by one that other tools use.
pub fn severity_named(name: &str) -> Option<Severity> {
    Some(match name.trim().to_lowercase().as_str() {
        "error" | "critical" | "blocker" | "fatal" | "severe" | "high" | "major" => Severity::Error,
        "warning" | "warn" | "medium" | "moderate" => Severity::Warning,
        "info" | "note" | "notice" | "low" | "minor" | "nit" | "hint" | "suggestion" => {
            Severity::Info
        }
        _ => return None,
    })
}

/// `None` if the reply holds findings that can't be read, which must not pass for a review that
/// found nothing.
pub(super) fn read(reply: &str) -> Option<Reply> {
    let mut found = None;
    let mut from = 0;
    for _ in 0..MAX_STARTS {
        let Some(start) = reply[from..].find(['{', '[']).map(|at| from + at) else { break };
        let Some((value, length)) = json_at(&reply[start..]) else {
            from = start + 1;
            continue;
        };
        from = start + length;
        let before = without_fence(&reply[..start]);
        let after = without_fence(&reply[from..]);
        let stands_alone =
            reply[..start].rsplit('\n').next().is_none_or(|line| line.trim().is_empty());
        // The last one counts: before it, the model may have quoted one from the code.
        if let Some(list) =
            list_in(&value).filter(|list| !list.is_empty() || value.is_object() || stands_alone)
        {
            let prose = || format!("{before}\n\n{after}").trim().to_owned();
            let assessment = text(&value, &["assessment", "summary", "overall", "overview"])
                .unwrap_or_else(prose);
            found = Some(Reply { assessment, claims: Some(list.iter().map(claim).collect()) });
        }
    }
    if found.is_none() && !begins_findings(reply) {
        return Some(Reply { assessment: reply.trim().into(), claims: None });
    }
    found
}

/// Whether a key of findings stands as it would in JSON, and not merely as a word in prose.
fn begins_findings(reply: &str) -> bool {
    let packed: String = reply.replace('\'', "\"").split_whitespace().collect();
    ["\"findings\":[", "\"severity\":\""].iter().any(|start| packed.contains(start))
}

/// The object or list that opens a text, and its length. Models write bare line ends in strings,
/// and trailing commas.
fn json_at(text: &str) -> Option<(Value, usize)> {
    let mut json = String::new();
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if in_string => is_escaped = true,
            '"' => in_string = !in_string,
            ..' ' if in_string => {
                json += &format!("\\u{:04x}", u32::from(character));
                continue;
            }
            _ if in_string => {}
            '{' | '[' => depth += 1,
            '}' | ']' => {
                json.truncate(json.trim_end().trim_end_matches(',').len());
                depth = depth.checked_sub(1)?;
            }
            _ => {}
        }
        json.push(character);
        if depth == 0 {
            return Some((serde_json::from_str(&json).ok()?, at + character.len_utf8()));
        }
    }
    None
}

fn without_fence(text: &str) -> String {
    let is_fence = |line: &&str| line.trim_start().starts_with("```");
    let mut lines: Vec<&str> = text.trim().lines().collect();
    lines.pop_if(|line| is_fence(line));
    lines.into_iter().skip_while(is_fence).collect::<Vec<_>>().join("\n").trim().into()
}

fn list_in(value: &Value) -> Option<&[Value]> {
    let is_finding = |value: &Value| text(value, &FILE_KEYS).is_some();
    match value {
        Value::Array(list) => list.iter().all(is_finding).then_some(list.as_slice()),
        Value::Object(fields) => {
            let own =
                LIST_KEYS.iter().find_map(|key| fields.get(*key)?.as_array()).map(Vec::as_slice);
            own.or_else(|| fields.values().filter(|field| field.is_object()).find_map(list_in))
        }
        _ => None,
    }
}

fn claim(value: &Value) -> Claim {
    let numbers = |keys: &[&str]| -> Vec<usize> {
        let written =
            keys.iter().find_map(|key| value.get(key)).map(Value::to_string).unwrap_or_default();
        written
            .split(|character: char| !character.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect()
    };
    let lines = numbers(&["line", "start_line", "startLine", "line_number", "lines"]);
    let first = lines.first().copied().unwrap_or(0);
    let last = lines.into_iter().chain(numbers(&["end_line", "endLine"])).max().unwrap_or(first);
    let severity =
        text(value, &["severity", "level", "priority"]).and_then(|name| severity_named(&name));
    let message =
        text(value, &["message", "description", "comment", "body", "title", "issue", "problem"]);
    Claim {
        file: text(value, &FILE_KEYS).unwrap_or_default(),
        lines: (first, last),
        severity: severity.unwrap_or(Severity::Warning),
        message: message
            .unwrap_or_else(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
        suggestion: text(value, &["suggestion", "suggested_change", "suggestedChange", "fix"]),
    }
}

fn text(value: &Value, keys: &[&str]) -> Option<String> {
    keys.iter()
        .filter_map(|key| value.get(key)?.as_str())
        .find(|text| !text.trim().is_empty())
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn findings_that_cannot_be_read_are_not_taken_for_prose() {
        for text in [
            r#"{"findings": [{"file":"a","message":"SQL inj"#,
            "[{'file': 'a', 'severity': 'error'}]",
        ] {
            assert!(read(text).is_none(), "{text}");
        }
    }

    #[test]
    fn replies_are_read_in_any_shape() {
        let cases = [
            (r#"{"assessment":"Fine.","findings":[]}"#, "Fine.", Some("")),
            ("Fine: `a[0]`, `[]` and `{}`.", "Fine: `a[0]`, `[]` and `{}`.", None),
            ("Fine.\n```json\n[]\n```", "Fine.", Some("")),
            (
                "Bad.\n```json\n[{\"path\":\"a\",\"line\":\"3-5\",\"severity\":\"HIGH\"}]\n```\nBye.",
                "Bad.\n\nBye.",
                Some("a 3-5 Error"),
            ),
            (
                r#"{"summary":"é","issues":[{"file":"a","line":2,"endLine":4,"level":"nit"}]}"#,
                "é",
                Some("a 2-4 Info"),
            ),
            (
                r#"{"findings":[]} is in it. {"assessment":"No.","findings":[{"file":"b"}]}"#,
                "No.",
                Some("b 0-0 Warning"),
            ),
            (r#"The "severity" field is fine."#, r#"The "severity" field is fine."#, None),
            (
                "{\"assessment\":\"One,\n\ttwo ]\",\"findings\":[{\"file\":\"a\",\"severity\":\"error\",},\n],}",
                "One,\n\ttwo ]",
                Some("a 0-0 Error"),
            ),
            (
                r#"So. {"review":{"findings":[{"file":"a","line":1}]}}"#,
                "So.",
                Some("a 1-1 Warning"),
            ),
        ];
        for (text, assessment, claims) in cases {
            let reply = read(text).unwrap();
            let show = |Claim { file, lines, severity, .. }| {
                format!("{file} {}-{} {severity:?}", lines.0, lines.1)
            };
            let shown = reply.claims.map(|claims| claims.into_iter().map(show).collect::<String>());
            assert_eq!(
                (reply.assessment.as_str(), shown.as_deref()),
                (assessment, claims),
                "{text}"
            );
        }
    }
}
