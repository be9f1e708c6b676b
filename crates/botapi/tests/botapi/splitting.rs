use fastrand::Rng;
use pier_botapi::{Document, Format, Part, shorten_draft};

use crate::{FORMATS, shown};

#[tokio::test]
async fn emoji_and_long_code_split_into_parts_that_each_parse() {
    let emoji = "😀".repeat(2049);
    let code = "let a = b < c && d;\n".repeat(300);
    for format in [Format::Html, Format::Plain] {
        for (markdown, text) in [(emoji.clone(), emoji.as_str()), (format!("```rust\n{code}```"), code.trim_end())] {
            let messages = shown(Document::default().markdown(&markdown).parts(format)).await;
            assert!(messages.len() > 1 && messages.iter().all(|message| message.source.encode_utf16().count() <= 4096));
            assert_eq!(messages.iter().map(|message| message.text.as_str()).collect::<String>(), text);
        }
    }
    let parts: Vec<_> = Document::default().markdown(&format!("```rust\n{code}```")).parts(Format::Html).collect();
    assert!(parts.iter().all(|part| part.text.starts_with("<pre><code class=\"language-rust\">let a")));
}

#[test]
fn a_part_ends_between_paragraphs_where_it_can() {
    let paragraph = "word ".repeat(299) + "end.";
    let document = Document::default().markdown(&[paragraph.as_str(); 5].join("\n\n"));
    let parts: Vec<_> = document.parts(Format::Plain).collect();
    let two = format!("{paragraph}\n\n{paragraph}");
    assert_eq!(parts.iter().map(|part| &part.text).collect::<Vec<_>>(), [&two, &two, &paragraph]);
    assert_eq!(parts.iter().map(|part| document.is_last(part)).collect::<Vec<_>>(), [false, false, true]);
}

/// Writes Markdown whose words are drawn from an alphabet that no markup uses, so that they can be found again.
struct Author {
    rng: Rng,
    words: String,
    links: Vec<String>,
    buttons: Vec<String>,
}

const ALPHABET: [char; 5] = ['ж', 'λ', '語', '😀', '𝒳'];

impl Author {
    fn word(&mut self) -> String {
        let length = if self.rng.u32(..300) == 0 { 5000 } else { self.rng.usize(1..9) };
        let word: String = (0..length).map(|_| ALPHABET[self.rng.usize(..ALPHABET.len())]).collect();
        self.words += &word;
        word
    }

    fn button(&mut self) -> String {
        self.buttons.push(self.buttons.len().to_string());
        format!(r#"<tg-button type="callback_data" data="{}">Go</tg-button>"#, self.buttons.len() - 1)
    }

    fn several(&mut self, most: usize, separator: &str, mut write: impl FnMut(&mut Self) -> String) -> String {
        (0..self.rng.usize(1..=most)).map(|_| write(self)).collect::<Vec<_>>().join(separator)
    }

    fn line(&mut self, most: usize) -> String {
        self.several(most, " ", |author| match author.rng.u32(..16) {
            0 => format!("**{} _{} ~~`{}`~~_**", author.word(), author.word(), author.word()),
            1 => format!("{} <&> \"", author.word()),
            2 => {
                let padding = "a".repeat(if author.rng.u32(..20) == 0 { 1900 } else { 1 });
                let url = format!("https://example.com/?{padding}&n={};", author.links.len());
                author.links.push(url.clone());
                format!("[{} `{}`]({url})", author.word(), author.word())
            }
            3 => author.word() + &author.button(),
            _ => author.word(),
        })
    }

    fn block(&mut self, depth: usize) -> String {
        let indent =
            |text: String, first: &str, rest: &str| format!("{first}{}", text.replace('\n', &format!("\n{rest}")));
        match self.rng.u32(..if depth < 3 { 9 } else { 7 }) {
            0 => format!("# {}", self.line(5)),
            1 => format!("```\n{}\n```", self.several(150, "\n", |author| author.word() + " <&")),
            2 => {
                let columns = self.rng.usize(1..24);
                let row = |author: &mut Self| (0..columns).map(|_| author.line(1) + "|").collect::<String>();
                format!("|{}\n|{}\n|{}", row(self), "-|".repeat(columns), self.several(12, "\n|", row))
            }
            3 => format!("<tg-button-row>{}</tg-button-row>", self.several(20, "", Self::button)),
            4 => format!("{}{}", ["> ", "- ", "1. "][self.rng.usize(..3)].repeat(self.rng.usize(..30)), self.line(9)),
            5 => self.several(300, "\n", |author| format!("* {}", author.word())),
            6 => self.several(6, "\n", |author| author.line(40)),
            7 => indent(self.blocks(3, depth + 1), "> ", "> "),
            _ => self.several(3, "\n", |author| indent(author.blocks(2, depth + 1), "1) ", "   ")),
        }
    }

    fn blocks(&mut self, most: usize, depth: usize) -> String {
        self.several(most, "\n\n***\n\n", |author| author.block(depth))
    }
}

/// In the format that it starts with, and in a simpler one after any part.
fn degrading(document: &Document, mut format: Format, rng: &mut Rng) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    while let Some(part) = document.part(parts.last().map_or(0, |last| last.next), format) {
        parts.push(part);
        format = format.fallback().filter(|_| rng.u32(..4) == 0).unwrap_or(format);
    }
    parts
}

#[tokio::test]
async fn every_word_link_and_button_arrives_once_however_the_format_degrades() {
    for seed in 0..90 {
        let mut author = Author { rng: Rng::with_seed(seed), words: String::new(), links: vec![], buttons: vec![] };
        let document = Document::default().markdown(&author.blocks(10, 0));
        let messages = shown(degrading(&document, FORMATS[seed as usize % 3], &mut author.rng)).await;

        let text: String = messages.iter().map(|message| message.text.as_str()).collect();
        assert!(text.chars().filter(|letter| ALPHABET.contains(letter)).eq(author.words.chars()), "seed {seed}");
        let buttons = messages.iter().flat_map(|message| &message.buttons).filter_map(|(_, data)| data.clone());
        assert_eq!(buttons.collect::<Vec<_>>(), author.buttons, "seed {seed}");
        for link in &author.links {
            let is_linked = messages.iter().any(|message| message.links.contains(link));
            assert!(is_linked || text.contains(link), "seed {seed}: {link}");
        }
        shown(FORMATS.map(|format| document.tail(format))).await;
    }
}

#[tokio::test]
async fn any_jumble_of_markup_is_accepted() {
    let pieces: Vec<_> = concat!(
        "*§**§_§~~§`§```§\n§\n\n§\r\n§\t§    § §> §- §1. §# §|§|-|\n§|a|\n|-|\n§[§]§(§)§![§](https://a.example)§[a]: b§[^a]§[^a]: §",
        "$§$$§<§>§&§&amp;§\\§---§- [ ] §<br>§<div>§<a@b.example>§<tg-button-row>§</tg-button-row>§<tg-button data=a>§",
        "</tg-button>§<tg-button data=\"b\">B</tg-button>§word§é§😀",
    )
    .split('§')
    .collect();
    let mut parts = Vec::new();
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let markdown: String = (0..rng.usize(1..60)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let document = Document::default().markdown(&markdown);
        parts.extend(FORMATS.into_iter().flat_map(|format| document.parts(format)));
    }
    assert!(shown(parts).await.len() > 1200);
}

/// Work that grew with the square of these would not end.
#[test]
fn huge_input_is_split_into_full_parts() {
    for piece in ["a", "word ", "a\n\n", "- a\n", "**a** ", "[a](", "<tg-button data=a>", "<b ", "> "] {
        let markdown = piece.repeat(400_000 / piece.len()) + "end";
        let parts: Vec<_> = Document::default().markdown(&markdown).parts(Format::Html).collect();
        assert!(parts.len() < 1400 && parts.last().unwrap().text.contains("end"), "{piece:?}: {}", parts.len());
    }
}

#[test]
fn a_draft_stays_short_and_previews_as_the_whole_would() {
    let preview = |source: &str| Document::default().markdown(source).tail(Format::Rich).text;
    let shapes = [
        ("", "é# "),
        ("", "😀#"),
        ("", "**Part #**\n\n```sh\n*a*\n```\n\n"),
        ("```rust\n", "let a = *b * #;\n\n"),
        ("| a | b |\n|---|--:|\n", "| x | # |\n"),
        ("", "#. An item\n   and more\n"),
        ("- One\n  - Two\n    ```\n", "    *line* #\n"),
        ("> ```\n", "> *line* #\n"),
    ];
    for (opening, piece) in shapes {
        let (mut whole, mut draft) = (opening.to_owned(), opening.to_owned());
        for round in 0..20 {
            let more: String = (0..1_000).map(|at| piece.replace('#', &(round * 1_000 + at).to_string())).collect();
            whole += &more;
            draft += &more;
            draft = shorten_draft(&draft).unwrap_or(draft);
            assert!(draft.len() <= 32 << 10, "{piece:?}");
        }
        assert_eq!(preview(&draft), preview(&whole), "{piece:?}");
    }
}
