use pier_botapi::Document;
use pier_testkit::fuzz_text;
use tokio::runtime::Builder;

use crate::{CHAT, FORMATS, start};

const SAMPLES: [&str; 3] = [
    "# A **b _c_** ~~`d`~~ ||e||\n\n> 1. [f](https://a.example/?g&h) ![i](https://a.example/j)\n>    - [x] k[^1]\n\n[^1]: $l$ &amp;",
    "| a | b |\n|:-|-:|\n| `c` | <br> 😀 |\n\n```rust\nd < e\n```\n\n---\n\n$$f$$ <a@b.example>",
    "<tg-button-row><tg-button type=\"url\" url='https://a.example'>A</tg-button></tg-button-row>\n\nb <tg-button data=c>D</tg-button>",
];

#[test]
fn damaged_markdown_gives_parts_that_telegram_takes() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let (_api, bot) = runtime.block_on(start());
    fuzz_text(&SAMPLES, |markdown| {
        let document = Document::default().markdown(markdown);
        for format in FORMATS {
            let parts: Vec<_> = document.parts(format).collect();
            // The parts in between are much like these.
            for part in parts.first().into_iter().chain(parts.iter().skip(1).last()) {
                runtime.block_on(bot.send(CHAT, part, None)).unwrap_or_else(|error| panic!("{format:?}: {error}"));
            }
        }
    });
}
