use pier_botapi::{Button, Document, FORMAT_GUIDE, Format};

use crate::{FORMATS, part, shown};

fn texts(markdown: &str) -> [String; 3] {
    FORMATS.map(|format| part(markdown, format).text)
}

#[test]
fn an_address_stays_visible_and_a_link_survives_every_format() {
    assert_eq!(
        texts("**Team <team@example.com>** & [docs](https://example.com)"),
        [
            r#"<p><b>Team &lt;team@example.com&gt;</b> &amp; <a href="https://example.com">docs</a></p>"#,
            r#"<b>Team &lt;team@example.com&gt;</b> &amp; <a href="https://example.com">docs</a>"#,
            "Team <team@example.com> & docs (https://example.com)",
        ]
    );
}

#[test]
fn marks_that_are_meant_still_format() {
    assert_eq!(part("*a* un**b**ed __c d__ ~~e~~", Format::Html).text, "<i>a</i> un<b>b</b>ed <b>c d</b> <s>e</s>");
}

#[test]
fn blocks_keep_their_shape() {
    let markdown = "## Plan\r\n\r\n3. one\r\n   - [x] two\r\n4. three\r\n\r\n> a\r\n> b\r\n\r\n|k|v|\r\n|-|-:|\r\n||2|\r\n\r\n```rust\r\n  a < b\r\nc\r\n```";
    assert_eq!(
        texts(markdown),
        [
            concat!(
                r#"<h2>Plan</h2><ol><li value="3">one<ul><li>☑ two</li></ul></li><li value="4">three</li></ol>"#,
                r#"<blockquote><p>a<br>b</p></blockquote><table bordered><tr><th>k</th><th align="right">v</th></tr>"#,
                r#"<tr><td></td><td align="right">2</td></tr></table>"#,
                "<pre><code class=\"language-rust\">  a &lt; b\nc</code></pre>",
            ),
            concat!(
                "<b>Plan</b>\n\n3. one\n  • ☑ two\n4. three\n\n<blockquote>a\nb</blockquote>\n\nk | v\n | 2\n\n",
                "<pre><code class=\"language-rust\">  a &lt; b\nc</code></pre>",
            ),
            "Plan\n\n3. one\n  • ☑ two\n4. three\n\n> a\nb\n\nk | v\n | 2\n\n  a < b\nc",
        ]
    );
}

#[tokio::test]
async fn what_markdown_would_hide_is_shown() {
    let cases = [
        ("Use Vec<String> or <script>x</script>", "Use Vec<String> or <script>x</script>"),
        ("<div>\nraw & <!-- note -->\n</div>", "<div>\nraw & <!-- note -->\n</div>"),
        ("42.", "42."),
        (
            "See [main](src/main.rs) at [home](http://localhost:3000)",
            "See main (src/main.rs) at home (http://localhost:3000)",
        ),
        ("Done.\n\n[1]: https://example.com/source", "[1]: https://example.com/source"),
        ("Fact[^a]\n\n[^a]: Source", "[a] Source"),
        ("|a|\n|-|\n|x|y|", "x | y"),
        ("**$5**-**$10**, $HOME/$USER", "$5-$10, $HOME/$USER"),
        ("PI_WORKDIR=~/agent PI_PLUGINS=skills,~/mine.mjs", "PI_WORKDIR=~/agent PI_PLUGINS=skills,~/mine.mjs"),
        ("Copy ~/a to host:~/b", "Copy ~/a to host:~/b"),
        ("2*3*4 is *24*", "2*3*4 is 24"),
        ("See src/__init__.py and __name__", "See src/__init__.py and __name__"),
        ("one<br>two", "one\ntwo"),
        ("<https://example.com/a?b&c>", "https://example.com/a?b&c"),
    ];
    for (markdown, expected) in cases {
        for message in shown(FORMATS.map(|format| part(markdown, format))).await {
            assert!(message.text.contains(expected), "{markdown:?} in {}: {:?}", message.format, message.text);
        }
    }
}

#[test]
fn a_short_table_row_is_padded_and_nothing_repeats() {
    assert_eq!(part("|a|b|c|\n|-|-|-|\n|x|\n|y|z|\nw", Format::Plain).text, "a | b | c\nx |  | \ny | z | \nw |  | ");
}

#[test]
fn an_image_is_a_link_and_a_formula_is_one_only_in_rich_text() {
    assert_eq!(part("![](https://a.example/b.png)", Format::Plain).text, "https://a.example/b.png");
    assert_eq!(texts("$a<b$"), ["<p><tg-math>a&lt;b</tg-math></p>", "<code>a&lt;b</code>", "a<b"]);
}

#[test]
fn buttons_stay_in_rich_text_and_become_a_keyboard_elsewhere() {
    let markdown = r#"- Milk <tg-button type="callback_data" data='say "hi"'>Got *it*</tg-button>"#;
    let rich = part(markdown, Format::Rich);
    let expected =
        r#"<ul><li>Milk <tg-button type="callback_data" data="say &quot;hi&quot;">Got *it*</tg-button></li></ul>"#;
    assert_eq!((rich.text.as_str(), rich.keyboard.len()), (expected, 0));
    let html = part(markdown, Format::Html);
    assert_eq!(
        (html.text.as_str(), html.keyboard),
        ("• Milk [Got *it*]", vec![vec![Button::data("Got *it*", "say \"hi\"")]])
    );
    let guide = part(FORMAT_GUIDE, Format::Html).keyboard;
    assert_eq!(guide, [[Button::data("Deploy", "deploy"), Button::data("Wait", "wait")]]);
}

#[tokio::test]
async fn a_button_that_is_forged_broken_or_quoted_is_text() {
    let button = |data: &str| format!(r#"<tg-button type="callback_data" data="{data}">Go</tg-button>"#);
    let unclosed = button("a").replace("</tg-button>", "");
    for markdown in
        [button("pier:approve:1"), button(&"é".repeat(33)), button(""), format!("`{}`", button("a")), unclosed]
    {
        for message in shown(FORMATS.map(|format| part(&markdown, format))).await {
            assert!(message.buttons.is_empty() && message.text.contains("Go"), "{message:?}");
        }
    }
}

#[test]
fn text_and_code_are_taken_as_they_are() {
    let document = Document::default().text("**a** <b>").code("```\n<tg-button data=\"a\">b</tg-button>");
    let expected = "**a** &lt;b&gt;\n\n<pre>```\n&lt;tg-button data=\"a\"&gt;b&lt;/tg-button&gt;</pre>";
    assert_eq!(document.part(0, Format::Html).unwrap().text, expected);
    assert_eq!(Document::default().markdown(" \n").part(0, Format::Rich), None);
    assert_eq!(Document::default().tail(Format::Rich).text, "…");
}
