//! In `pier serve`, where threads come and go.

use pier_testkit::block_until;
use rustix::process::Signal;
use serde_json::json;

use super::{notes, write_plugin};
use crate::serve::{Server, counting_home};

#[tokio::test]
async fn a_plugin_starts_once_outlives_its_threads_and_closes_with_the_service() {
    let counter = "(ctx) => { note('started'); let count = 0;
        ctx.log.warn('counting', { from: count });
        ctx.onClose(() => note(`closed at ${count}`));
        const timer = setInterval(() => { if (count < 3) return; clearInterval(timer); ctx.problem('too many'); note('ticked') }, 5);
        return { name: 'counter', tools: [tool('count', (_, api) => says(`${api.conversationId}${++count}`))] } }";
    // An import that only Node has chooses that engine.
    for choice in ["", "; import 'node:net'"] {
        let home = counting_home();
        write_plugin(&home, "work/counter.mjs", &format!("{counter}{choice}"));
        write_plugin(&home, "work/broken.mjs", "() => { note('tried'); throw new Error('no key') }");
        let server =
            Server::start(&home, "all", &[("PI_PLUGINS", "./counter.mjs,./broken.mjs"), ("PIER_OPEN_THREADS", "1")]);

        assert_eq!(
            [server.count_in("a").await, server.count_in("b").await, server.count_in("a").await],
            ["a1", "b2", "a3"]
        );
        block_until(|| home.read("work/notes").contains("ticked"));
        let ran = server.stop(Signal::TERM);

        assert_eq!(notes(&home), json!(["started", "tried", "ticked", "closed at 3"]), "{ran:?}");
        let logged =
            |words: [&str; 2]| ran.stderr.lines().filter(|line| words.iter().all(|it| line.contains(it))).count();
        let lines = [["plugin_problem", "no key"], ["plugin_problem", "too many"], ["WARN", r#"{\"from\":0}"#]];
        assert_eq!(lines.map(logged), [1, 1, 1], "{}", ran.stderr);
    }
}

#[tokio::test]
async fn a_plugin_whose_process_dies_starts_again() {
    let home = counting_home();
    let plugin = "() => { note('started'); return { name: 'p', tools: [tool('count', async (_, { conversationId }) => {
        if (conversationId === 'fatal') (await import('node:child_process')).execSync('kill -9 $PPID');
        return says('alive') })] } }";
    write_plugin(&home, "work/p.mjs", plugin);
    let server = Server::start(&home, "all", &[("PI_PLUGINS", "./p.mjs")]);

    assert!(server.count_in("fatal").await.as_str().unwrap().contains("the extension process died"));
    let answers = tokio::join!(server.count_in("a"), server.count_in("b"), server.count_in("c"));
    assert_eq!((json!(answers), notes(&home)), (json!(["alive", "alive", "alive"]), json!(["started", "started"])));
}
