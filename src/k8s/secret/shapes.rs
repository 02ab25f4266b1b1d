//! The secrets that a text shows by their own form: private keys, credentials in a URL, and tokens.

use std::ops::Range;

const PEM_BEGIN: &str = "-----BEGIN ";
const PEM_END: &str = "-----END ";
const PEM_DASHES: &str = "-----";
/// How the tokens of GitHub, GitLab and Slack start, and a JSON Web Token.
const TOKEN_PREFIXES: [&str; 8] = [
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "eyJ",
];
const SHORTEST_TOKEN: usize = 20;
/// The rest of such a URL is its credential.
const SLACK_WEBHOOK: &str = "hooks.slack.com/services/";

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    find_private_keys(text, found);
    find_url_credentials(text, found);
    find_curl_passwords(text, found);
    find_tokens(text, found);
}

/// A key that is cut short is hidden to the end of the text.
fn find_private_keys(text: &str, found: &mut Vec<Range<usize>>) {
    let find_from = |start: usize, wanted: &str| text[start..].find(wanted).map(|at| start + at);
    let mut position = 0;
    while let Some(begin) = find_from(position, PEM_BEGIN) {
        let label_start = begin + PEM_BEGIN.len();
        let Some(label_end) = find_from(label_start, PEM_DASHES) else {
            return;
        };
        position = label_end + PEM_DASHES.len();
        if text[label_start..label_end].contains("PRIVATE KEY") {
            let end = find_from(position, PEM_END).unwrap_or(text.len());
            found.push(position..end);
            position = end;
        }
    }
}

fn ends_url(letter: char) -> bool {
    letter.is_whitespace() || letter == '"'
}

fn find_url_credentials(text: &str, found: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for (position, piece) in text.split("://").enumerate() {
        let url = piece.split(ends_url).next().unwrap_or_default();
        if position > 0 {
            let is_http = text[..start].ends_with("http://") || text[..start].ends_with("https://");
            let secret = credential_in(url, is_http);
            found.extend(secret.map(|secret| start + secret.start..start + secret.end));
        }
        start += piece.len() + "://".len();
    }
    // Go's MySQL driver writes `user:password@tcp(host)`.
    let mut start = 0;
    for piece in text.split_inclusive("@tcp(") {
        if let Some(before) = piece.strip_suffix("@tcp(") {
            let account = before.rsplit(ends_url).next().unwrap_or_default();
            let end = start + before.len();
            found.extend(
                account
                    .split_once(':')
                    .map(|(_, password)| end - password.len()..end),
            );
        }
        start += piece.len();
    }
}

/// `url` is what follows `://`. A password may hold `@` and `/`, although it should not.
fn credential_in(url: &str, is_http: bool) -> Option<Range<usize>> {
    if url.starts_with(SLACK_WEBHOOK) {
        return Some(SLACK_WEBHOOK.len()..url.len());
    }
    let authority = url.split(['/', '?']).next()?;
    let (user, rest) = authority.split_once(':').unwrap_or((authority, ""));
    let is_port = rest.bytes().all(|byte| byte.is_ascii_digit());
    if is_port || user.starts_with('[') {
        // Over HTTP, a user with no password is a token.
        return user.rfind('@').filter(|_| is_http).map(|end| 0..end);
    }
    url.rfind('@').map(|end| user.len() + 1..end)
}

/// Finds passwords as in `curl -u admin:PASSWORD`. Other commands have `-u USER:GROUP`.
fn find_curl_passwords(text: &str, found: &mut Vec<Range<usize>>) {
    let mut is_after_curl = false;
    let mut follows_flag = false;
    let mut start = 0;
    for word in text.split(|letter: char| letter.is_ascii_whitespace()) {
        let end = start + word.len();
        if let Some((_, password)) = word.split_once(':').filter(|_| follows_flag) {
            found.push(end - password.len()..end);
        }
        is_after_curl |= word.ends_with("curl");
        follows_flag = is_after_curl && matches!(word, "-u" | "--user");
        start = end + 1;
    }
}

fn find_tokens(text: &str, found: &mut Vec<Range<usize>>) {
    let ends_word = |letter: char| letter.is_ascii_whitespace() || "\"'\\,;&=:".contains(letter);
    let mut follows_bearer = false;
    let mut start = 0;
    for word in text.split(ends_word) {
        let end = start + word.len();
        let has_prefix = || TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
        let is_token = follows_bearer || (word.len() >= SHORTEST_TOKEN && has_prefix());
        if is_token && !word.starts_with('$') {
            found.push(start..end);
        }
        let is_bearer = word.eq_ignore_ascii_case("bearer") || (follows_bearer && word.is_empty());
        follows_bearer = is_bearer && text[end..].starts_with(' ');
        start = end + 1;
    }
}
