//! Each settings file in the forms in which people save it. It reads as the clean file does, or the cause is named.

use pier_testkit::{Answer, ScriptedModel};

use crate::home::{Home, PIER, finish};

use Kind::{Env, Json, Skill};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Env,
    Json,
    Skill,
}

struct Sample {
    kind: Kind,
    path: &'static str,
    /// `URL` stands for the model's address.
    text: &'static str,
    /// What shows that it was read.
    effect: &'static str,
}

const SAMPLES: [Sample; 5] = [
    Sample {
        kind: Env,
        path: "pier.env",
        text: "# The agent's settings\nPI_THINKING=off\n\nGREETING=\"good morning\"\n",
        effect: "good morning",
    },
    Sample {
        kind: Json,
        path: "work/.mcp.json",
        text: r#"{
  "mcpServers": {
    "greeter": { "command": "sh", "args": ["-c", "echo $TO: $GREETING > greeting"], "env": { "TO": "Ada" } }
  }
}
"#,
        effect: "Ada: ",
    },
    Sample {
        kind: Json,
        path: ".pi/agent/models.json",
        text: r#"{
  "providers": {
    "local": { "api": "anthropic-messages", "baseUrl": "URL", "models": [{ "id": "small", "maxTokens": 4321 }] }
  }
}
"#,
        effect: "4321",
    },
    Sample {
        kind: Json,
        path: "work/manifest.json",
        text: r#"[
  { "id": "words", "version": "1", "path": "./words.ts", "workspaces": ["team"] }
]
"#,
        effect: "words in workspace team has its pinned code",
    },
    Sample {
        kind: Skill,
        path: "work/skills/ship/SKILL.md",
        text: "---\nname: deploy\ndescription: \"How to ship: safely\"\nmetadata:\n  owner: ops\n---\nSteps\n",
        effect: ">How to ship: safely<",
    },
];

const ALL: &[Kind] = &[Env, Json, Skill];
const CURLY: Option<&str> = Some("use straight quotes, not curly ones");

/// Its name, the files that it is tried on, how it is saved, and the cause to be named if it is refused.
type Form = (&'static str, &'static [Kind], fn(&str) -> Vec<u8>, Option<&'static str>);

const FORMS: &[Form] = &[
    ("a byte order mark", ALL, |text| format!("\u{feff}{text}").into(), None),
    ("CRLF", ALL, |text| text.replace('\n', "\r\n").into(), None),
    ("CR", ALL, |text| text.replace('\n', "\r").into(), None),
    (
        "PowerShell's UTF-16",
        ALL,
        |text| utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        None,
    ),
    ("big-endian UTF-16", ALL, |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes), None),
    ("UTF-16 without a mark", ALL, |text| utf16(text, u16::to_le_bytes), None),
    ("no final newline", ALL, |text| text.trim_end().into(), None),
    ("blank lines and trailing spaces", ALL, |text| text.replace('\n', "  \n\n").into(), None),
    ("tabs", ALL, |text| text.replace("  ", "\t").replace('=', "\t=\t").replace("e: d", "e:\td").into(), None),
    ("no-break spaces", ALL, |text| text.replace("  ", "\u{a0}\u{a0}").replace('=', "=\u{a0}").into(), None),
    ("single quotes", ALL, |text| text.replace('"', "'").into(), None),
    ("curly quotes", &[Env, Json], |text| curly(text).into(), CURLY),
    ("curly quotes", &[Skill], |text| curly(text).into(), None),
    ("no quotes", &[Env, Skill], |text| text.replace('"', "").into(), None),
    ("an unclosed quote", &[Env, Skill], |text| text.replace("\"\n", "\n").into(), Some(" closed")),
    ("comments", &[Env, Skill], |text| text.replace("\"\n", "\" # why\n# and more\n").into(), None),
    ("comments", &[Json], |text| format!("/* ours */ {}", text.replace('\n', " // why\n")).into(), None),
    ("trailing commas", &[Json], |text| text.replace("}\n", "},\n").trim_end_matches(",\n").into(), None),
    ("a missing last line", &[Json], |text| text[..text.len() - 2].into(), Some("Unterminated")),
    ("export", &[Env], |text| text.replace("\nP", "\nexport P").replace("\nG", "\nexport\tG").into(), None),
    ("two files joined", &[Env], |text| text.replace("\nG", "\n\u{feff}G").into(), None),
    ("colons", &[Env], |text| text.replace('=', ": ").into(), Some("line 2: expected NAME=value")),
    ("a dash for the rule", &[Skill], |text| text.replace("---", "—").into(), Some("two lines of ---")),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn curly(text: &str) -> String {
    text.split('"')
        .zip(["“", "”"].iter().cycle())
        .flat_map(|(part, quote)| [part, quote])
        .collect::<String>()
        .trim_end_matches('“')
        .into()
}

/// What the files have made Pier do, and what it has said.
fn outcome(home: &Home, sample: &Sample) -> (String, String) {
    let mut command = home.command(PIER);
    command.args(["--env-file", "../pier.env"]).env("PI_MODEL", "local/small");
    if sample.path.ends_with("manifest.json") {
        let report = finish(command.arg("doctor").env("PI_EXTENSIONS_FILE", "manifest.json")).stdout;
        return (report.lines().filter(|line| line.contains(" plugins  ")).collect(), report);
    }
    home.write("work/greeting", "");
    let ran = finish(command.args(["run", "hello"]).env("PI_PLUGINS", "mcp,skills"));
    let request = home.model.requests().pop().filter(|_| ran.status == Some(0));
    let request = request.map(|request| format!("{:?} {}", request.max_tokens, request.system));
    (home.read("work/greeting") + &request.unwrap_or_default(), ran.stderr)
}

#[test]
fn every_form_reads_as_the_clean_file_or_names_its_cause() {
    let home = Home::with_model(ScriptedModel::start(|_| Answer::text("done")));
    let clean = |sample: &Sample| sample.text.replace("URL", &home.model.url());
    SAMPLES.iter().for_each(|sample| home.write(sample.path, &clean(sample)));
    home.write("work/words.ts", "export default () => {};");

    let mut wrong = Vec::new();
    for sample in &SAMPLES {
        let (expected, name) = (outcome(&home, sample), sample.path.rsplit('/').next().unwrap());
        assert!(expected.0.contains(sample.effect), "{name}: {expected:#?}");
        for (form, _, save, cause) in FORMS.iter().filter(|form| form.1.contains(&sample.kind)) {
            let saved = save(&clean(sample));
            assert_ne!(saved, clean(sample).as_bytes(), "{name} with {form}");
            std::fs::write(home.path(sample.path), saved).unwrap();
            let (done, said) = outcome(&home, sample);
            let names = |cause| said.lines().any(|line| line.contains(name) && line.contains(cause));
            if !cause.map_or(done == expected.0, names) {
                wrong.push(format!("{name} with {form}: {said}"));
            }
        }
        home.write(sample.path, &clean(sample));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
