//! What counts as a secret, and what stays readable.

use serde_json::{Value, json};

use super::*;

/// Each text with `§` where its secret stands.
const TEXTS: &[&str] = &[
    "postgres://app:§@db:5432/app?sslmode=require",
    "redis://:§@cache,redis://:§@other",
    "https://§@git.example.test/repo.git",
    "https://example.test/hook?id=7&access_token=§&v=2",
    "https://hooks.slack.com/services/§",
    "app:§@tcp(db:3306)/app",
    "Server=db;Pwd=§;Database=app",
    "host=db password=§ port=5432",
    "--api-token=§",
    "run --api-token=§ now --port 80 --password § again",
    "-Xmx1g -Ddb.password=§ -Dx=1",
    "curl -H 'X-Trace: Bearer §' example.test",
    "Authorization: §",
    "[database]\r\npool = 5\r\npassword = §\r\nhost = é\r\n",
    "export MYSQL_PWD='§'\nexport USER=app\n",
    "db:\n  pass: §\n  user: app\n",
    "env:\n- name: DB_PASS\n  value: §\n- name: PORT\n  value: 80\n",
    "env:\n- value: 80\n  name: PORT\n- value: §\n  name: DB_PASS\n",
    r#"[{"value":"§","name":"DB_PASS"},{"name":"A","value":"1"},{"name":"API_KEY"}]"#,
    r#"args: ["--password", "§", "--token", "--port", "80"]"#,
    "args:\n- --api-token\n- §\n- --port\n- 80\n",
    "db.password:§\nport:1",
    "app -password § -port 80",
    "  Header Authorization §\n  Header Host a\n",
    "proxy_set_header X-Api-Key §\n",
    "routing_key: §",
    "docker run -u 1:2 app curl -u admin:§ example.test",
    "https://example.test/blob?sv=2&sig=§",
    "CREATE USER a WITH PASSWORD '§';",
    "[OUTPUT]\n    Host es\n    HTTP_Passwd §\n    Time_Key time\n",
    "<user>app</user><password>§</password>",
    r#"{"user":"app","api.key":"§","url":"https://a?token=§","n":1}"#,
    r#"{\"user\":\"app\",\"password\":\"§\"}"#,
    "cert: x\n-----BEGIN EC PRIVATE KEY-----§-----END EC PRIVATE KEY-----\nport: 1",
    "x -----BEGIN PRIVATE KEY-----§",
];

#[test]
fn a_secret_in_a_text_is_hidden_and_the_rest_stays() {
    for text in TEXTS {
        let expected = text.replace('§', HIDDEN);
        assert_eq!(redact_text(&text.replace('§', "S3CRET")), expected);
        assert_eq!(
            redact_text(&expected),
            expected,
            "a second pass changes nothing"
        );
    }
}

#[test]
fn an_awkward_secret_is_hidden_whole() {
    for (text, expected) in [
        ("mysql://a:p@ss/word@db/x", "mysql://a:(hidden)@db/x"),
        ("mysql://a:p/w@db/x", "mysql://a:(hidden)@db/x"),
        ("mysql://a:p:w/d@db/x", "mysql://a:(hidden)@db/x"),
        ("password=two words", "password=(hidden)"),
        ("password: a, b=c # d", "password: (hidden)"),
        (
            "password = [\n 'a',\n]\nx = 1",
            "password = (hidden)\nx = 1",
        ),
        ("password: one\n  two\nx: 1", "password: (hidden)\nx: 1"),
        ("token=ab,cd==", "token=(hidden)"),
        (r#"password="a\"b" x"#, r#"password="(hidden)" x"#),
        ("password: 'a''b'\nx: 1", "password: '(hidden)'\nx: 1"),
        (
            "a:\n  token: |\n    one\n\n    b: two\n  c: 1",
            "a:\n  token: (hidden)\n  c: 1",
        ),
        ("passwords:\n- one\n- two\nc: 1", "passwords:(hidden)\nc: 1"),
        (
            "password:\n  value: one\n",
            "password:\n  value: (hidden)\n",
        ),
        (
            "jwt eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln x",
            "jwt (hidden) x",
        ),
    ] {
        assert_eq!(redact_text(text), expected);
    }
}

#[test]
fn ordinary_settings_stay_readable() {
    for text in [
        "my password",
        "external-secrets:v1.2",
        "https://registry.example.test:5000/app@sha256:0123",
        "https://[fd00::1]:443/@home",
        "ssh://git@example.test/repo",
        "arn:aws:secretsmanager:eu-west-1:111122223333:secret:db",
        "--token-file=/var/run/token --anonymous-auth=false --token=$(TOKEN)",
        "secret:\n  secretName: db\n",
        "topologyKey: zone\nkey: a\n",
        "location / {\n  proxy_pass http://app;\n}\n",
        "x -----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----",
        ".:53 {\n    errors\n    forward . /etc/resolv.conf\n    cache 30\n}\n",
    ] {
        assert_eq!(redact_text(text), text);
    }
}

#[test]
fn names_are_known_in_any_style() {
    let secret = "DB_PASS dbPass PGPASS MYSQL_PWD ENCRYPTION_KEY api.key tls.key SIGNING_KEY_2 KEY \
        DB_PASS_PROD GITHUB_PAT SIGNING_KEY_V2 JWT_KEY_OLD db_pass.txt client-key-data x-api-key REDIS_AUTH AWS_SECRET_ACCESS_KEY";
    for name in secret.split(' ') {
        assert!(is_secret_name(name), "{name}");
    }
    let plain = "key keys topologyKey PATH mountPath PUBLIC_KEY CACHE_BYPASS passthrough KEYCLOAK_URL author \
        rbac.authorization.k8s.io/aggregate-to-view";
    for name in plain.split(' ') {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn secrets_are_hidden_inside_larger_values_too() {
    let with = |secret: &str| {
        json!({
            "args": ["--port=80", format!("--api-token={secret}"), "--password", secret, "-v"],
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "A", "value": "1"}],
            "passwords": [secret],
            "token": {"value": secret},
            "tokens": 3,
        })
    };
    let text = with("hunter2").to_string();
    let document = Document::parse(&text).unwrap();
    let redacted = Redacted::new(&Path::from_fields(&["spec"]), document.root()).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(redacted.as_str()).unwrap(),
        with(HIDDEN)
    );
    assert!(is_any_in(&with("hunter2")));
    assert!(!is_any_in(
        &json!({"a b": "é\n", "a": ["--port=80", 1.5, null]})
    ));
}

#[test]
fn a_path_can_make_its_whole_value_a_secret() {
    for (path, is_secret) in [
        (r#".env[name="API_KEY"].value"#, true),
        (r#".parameters[name="db.pass"].value"#, true),
        (r#".volumes[name="token"].mountPath"#, false),
        (".data.db-password", true),
        (".binaryData.keystore", true),
        (".spec.automountServiceAccountToken", false),
    ] {
        assert_eq!(
            is_secret_path(&Path::parse(path).unwrap()),
            is_secret,
            "{path}"
        );
    }
}

#[test]
fn any_mix_of_such_texts_is_read_without_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let letters: Vec<char> = TEXTS.concat().chars().collect();
    for _ in 0..20_000 {
        let mut text = String::new();
        for _ in 0..rng.usize(1..6) {
            let start = rng.usize(..letters.len());
            text.extend(letters[start..].iter().take(rng.usize(1..25)));
        }
        assert!(redact_text(&text).len() <= text.len() * HIDDEN.len());
    }
}
