use crate::{Home, listed};

/// The skill in the folder `x`, or its problem from the line number on.
async fn read(content: impl AsRef<[u8]>) -> String {
    let home = Home::new();
    home.write("work/skills/x/SKILL.md", content);
    let found = [listed(&*home.thread("", false).await).await, home.problems()].concat();
    assert_eq!(found.len(), 1, "{found:?}");
    found[0].replace("work/skills/x/SKILL.md:", "")
}

#[tokio::test]
async fn descriptions_load_as_they_were_meant() {
    for (typed, meant) in [
        ("Convert files. Use when: asked", "Convert files. Use when: asked"),
        ("Fix issue #12 in C# # a comment", "Fix issue #12 in C#"),
        ("[WIP] *Really* new", "[WIP] *Really* new"),
        ("`pdf` tools @ 100%", "`pdf` tools @ 100%"),
        ("2024", "2024"),
        (r#""Say \"hi\": caf\u00e9" # a comment"#, r#"Say "hi": café"#),
        ("'It''s fine'", "It's fine"),
        ("'It's fine'", "It's fine"),
        (r#""C:\data\x""#, r"C:\data\x"),
        (r#""Deploy" means: ship"#, r#""Deploy" means: ship"#),
        ("\"Two\n  lines\"", "Two lines"),
        (">-\n  Folded: text\n\n  # kept\n  ---\n  end", "Folded: text # kept --- end"),
        ("| # a comment\n\tWith\n\ttabs", "With tabs"),
        ("\n  On the next\n  lines: two", "On the next lines: two"),
        (
            "Wrapped, see\nhttps://example.com and\nuse when: asked",
            "Wrapped, see https://example.com and use when: asked",
        ),
    ] {
        assert_eq!(
            read(format!("---\ndescription: {typed}\nname: a\n---\nBody")).await,
            format!("a={meant}"),
            "{typed}"
        );
    }
}

#[tokio::test]
async fn files_load_as_editors_save_them() {
    let plain = "---\nname: a\ndescription: Café\n---\n";
    let utf16: Vec<_> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).await, "a=Café");
    for text in [
        &format!("\u{feff}{plain}"),
        &plain.replace('\n', "\r\n"),
        &plain.replace('\n', "\r"),
        &format!("\n\n{}", plain.replace('\n', " \t\n")),
        &format!("{plain}{}", "long ".repeat(100_000)),
        "---\n# about\n  Name : a\n  \"description\":Café\n...",
        "---\nname: a\nhint: [a] [b\ntools:\n- read\nmetadata:\n  name: other\n  description: other\ndescription: Café\n---",
    ] {
        assert_eq!(read(text).await, "a=Café", "{text:.100}");
    }
    assert_eq!(read("---\nname:\ndescription: d\n---").await, "x=d");
}

#[tokio::test]
async fn a_header_beyond_repair_is_a_problem_with_its_line() {
    for (text, problem) in [
        ("", "1: it must start with a header between two lines of ---"),
        ("# Deploy\n---\nname: a\n---", "1: it must start with a header between two lines of ---"),
        ("\n---\nname: a\ndescription: d\n", "2: the header has no closing --- in the first 64 KiB"),
        ("---\nname: a\ndescription: ~\n---", "1: the header has no description"),
        ("---\n\njust words\n---", "3: expected a line such as `name: deploy`"),
        ("---\nname: [a\ndescription: d\n---", "2: the [ that opens the name is not closed"),
        ("---\nname: a\ndescription d\n---", "2: the name must be one line of at most 256 characters"),
        ("---\ndescription: a\ndescription: b\n---", "3: the header has description twice"),
        (&format!("---\ndescription: {}\n---", "d".repeat(5_000)), "2: the description is longer than 4096 characters"),
    ] {
        assert_eq!(read(text).await, problem);
    }
}

#[tokio::test]
async fn any_header_gives_a_skill_or_a_problem_and_a_quoted_description_comes_back() {
    const PIECES: [&str; 18] = [
        "name:",
        "description:",
        " ",
        "\n",
        "\t",
        "\"",
        "'",
        "|",
        ">",
        "#",
        ":",
        "[",
        "\\",
        "é",
        "\u{a0}",
        "---",
        "&a",
        "x",
    ];
    let (home, mut random, mut expected) = (Home::new(), fastrand::Rng::with_seed(7), Vec::new());
    for number in 0..500 {
        let noise: String = (0..random.usize(..12)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        home.write(
            &format!("work/skills/{number}/SKILL.md"),
            format!("---\ndescription: {noise}\nname: n{number}\n---"),
        );
        let text = format!("a {noise}");
        home.add_skill(&format!("quoted/{number}"), &format!("q{number}"), &serde_json::to_string(&text).unwrap());
        expected.push(format!("q{number}={}", text.split_whitespace().collect::<Vec<_>>().join(" ")));
    }
    let found = listed(&*home.thread("~/quoted", false).await).await;
    assert_eq!(found.len() + home.problems().len(), 1_000);
    assert_eq!(expected.iter().find(|skill| !found.contains(skill)), None);
}
