use crate::support::Repo;

/// Each line is the first result of a search for its name.
#[track_caller]
fn assert_defines(repo: &Repo, expected: &[&str]) {
    let first = |line: &&str| {
        let name = line.split_once(' ').unwrap().1.rsplit_once(' ').unwrap().0;
        repo.search(name).into_iter().next().unwrap_or_default()
    };
    assert_eq!(expected.iter().map(first).collect::<Vec<_>>(), expected);
}

#[test]
fn typescript() {
    let store = "export interface Row { id: string; load(): void }
export type Key = string;
export enum Mode { Fast, Slow = 2 }
export function open(a: string): Store;
export function open(a: unknown) { const hidden = 1; return new Store(); }
export class Store {
  save() { this.flush(); }
  flush = () => {};
}
export const api = { get: () => open(''), put() {} };
export namespace Deep { export const LIMIT = 1; }
";
    let app = "import { open as connect } from './db/store.js';
import * as db from './db';
export const Page = () => <List rows={connect('x')} />;
function List() { db.open(); return <ul />; }
app.get('/users/:id', (request) => request.store.save());
axios.post('/sent', body);
";
    let repo = Repo::of(&[("db/store.ts", store), ("db/index.ts", "export function open() {}"), ("app.tsx", app)]);
    assert_defines(
        &repo,
        &[
            "interface Row db/store.ts:1",
            "variable Row.id db/store.ts:1",
            "method Row.load db/store.ts:1",
            "type Key db/store.ts:2",
            "variable Mode.Slow db/store.ts:3",
            "class Store db/store.ts:6",
            "method Store.flush db/store.ts:8",
            "method api.get db/store.ts:10",
            "method api.put db/store.ts:10",
            "variable Deep.LIMIT db/store.ts:11",
            "component Page app.tsx:3",
            "route get /users/:id app.tsx:5",
        ],
    );
    assert_eq!(repo.search("store.open")[0], "function open db/store.ts:5");
    assert!(repo.search("hidden")[0].starts_with("text ") && repo.search("/sent")[0].starts_with("text "));
    assert_eq!(repo.edges("store.open", "callers"), ["Page app.tsx:3", "api.get db/store.ts:10"]);
    assert_eq!(repo.edges("Page", "callees"), ["List app.tsx:4", "open db/store.ts:5"]);
    assert_eq!(repo.edges("List", "callees"), ["open db/index.ts:1"]);
    assert_eq!(repo.edges("Store.save", "callers"), ["get /users/:id? app.tsx:5"]);
    assert_eq!(repo.edges("Store.save", "callees"), ["Store.flush db/store.ts:8"]);
}

#[test]
fn javascript() {
    let queue = "function Queue() {}
Queue.prototype.push = function () { this.grow(); };
Queue.prototype.grow = function () {};
exports.drain = async () => new Queue();
";
    let repo = Repo::of(&[("queue.js", queue), ("main.cjs", "const { drain: empty } = require('./queue');\nempty();")]);
    assert_defines(&repo, &["method Queue.push queue.js:2", "function drain queue.js:4"]);
    assert_eq!(repo.edges("drain", "callers"), ["- main.cjs:2"]);
    assert_eq!(repo.edges("grow", "callers"), ["Queue.push queue.js:2"]);
}

#[test]
fn python() {
    let models = "LIMIT = 3
class User:
    table = 'users'
    def save(self):
        self.check()
    def check(self):
        local = 1
def load():
    return User()
";
    let views = "from app.models import load as fetch
from app import models
@app.get('/users')
def users():
    fetch()
def again():
    models.load()
";
    let repo = Repo::of(&[("app/models.py", models), ("app/views.py", views), ("other.py", "def load(): pass")]);
    assert_defines(
        &repo,
        &[
            "variable LIMIT app/models.py:1",
            "class User app/models.py:2",
            "variable User.table app/models.py:3",
            "method User.save app/models.py:4",
            "route get /users app/views.py:3",
        ],
    );
    assert_eq!(repo.edges("models.load", "callers"), ["users app/views.py:5", "again app/views.py:7"]);
    assert_eq!(repo.edges("other.load", "callers"), [""; 0]);
    assert_eq!(repo.edges("check", "callers"), ["User.save app/models.py:5"]);
}

#[test]
fn rust() {
    let pool = "pub struct Pool<T> { size: T }
pub trait Close { fn close(&self); }
pub enum State { Idle }
impl<T> Pool<T> {
    pub fn new() -> Self { Self::grow(); todo!() }
    fn grow() {}
}
pub fn helper() {}
cfg_net! {
    pub fn connect() {
    }
}
";
    let main = "use crate::pool::{Pool, helper as aid};
fn main() {
    Pool::<u8>::new();
    Vec::new();
    assert!(aid());
    Router::default().route(\"/health\", get(main));
}
";
    let repo = Repo::of(&[("src/pool.rs", pool), ("src/main.rs", main)]);
    assert_defines(
        &repo,
        &[
            "class Pool src/pool.rs:1",
            "variable Pool.size src/pool.rs:1",
            "method Close.close src/pool.rs:2",
            "variable State.Idle src/pool.rs:3",
            "method Pool.new src/pool.rs:5",
            "function connect src/pool.rs:10",
            "route route /health src/main.rs:6",
        ],
    );
    assert_eq!(repo.edges("main", "callees"), ["Pool.new src/pool.rs:5", "helper src/pool.rs:8"]);
    assert_eq!(repo.edges("Pool::new", "callers"), ["main src/main.rs:3"]);
    assert_eq!(repo.edges("grow", "callers"), ["Pool.new src/pool.rs:5"]);
}

#[test]
fn go() {
    let server = "package web
type Server[T any] struct { Port int }
type Closer interface { Close() error }
const A, B = 1, 2
func (s *Server[T]) Start() {
	s.listen()
	mux.HandleFunc(\"GET /ping\", ping)
}
func (s *Server[T]) listen() {}
";
    let main = "package main\nimport \"example.com/app/web\"\nfunc main() { web.New() }\n";
    let more = "package web\nfunc New() {}\nfunc ping() {}\n";
    let repo = Repo::of(&[("web/server.go", server), ("web/more.go", more), ("main.go", main)]);
    assert_defines(
        &repo,
        &[
            "class Server web/server.go:2",
            "variable Server.Port web/server.go:2",
            "method Closer.Close web/server.go:3",
            "variable B web/server.go:4",
            "method Server.Start web/server.go:5",
        ],
    );
    assert_eq!(repo.search("/ping")[0], "route GET /ping web/server.go:7");
    assert_eq!(repo.edges("Start", "callees"), ["Server.listen web/server.go:9", "ping web/more.go:3"]);
    assert_eq!(repo.edges("web.New", "callers"), ["main main.go:3"]);
}

#[test]
fn java() {
    let orders = "package shop;
import shop.util.Prices;
public class Orders {
  private int count, total;
  public Orders() {}
  @GetMapping(value = \"/orders\")
  public void list() { audit(); Prices.round(1); new Prices(); }
  void audit() {}
  enum Status { OPEN }
}
";
    let prices = "package shop.util;\npublic class Prices {\n  static int round(int a) { return a; }\n}\n";
    let repo = Repo::of(&[("shop/Orders.java", orders), ("shop/util/Prices.java", prices)]);
    assert_defines(
        &repo,
        &[
            "class Orders shop/Orders.java:3",
            "variable Orders.total shop/Orders.java:4",
            "route GetMapping /orders shop/Orders.java:6",
            "method Orders.list shop/Orders.java:7",
            "variable Orders.Status.OPEN shop/Orders.java:9",
        ],
    );
    assert_eq!(
        repo.edges("list", "callees"),
        ["Orders.audit shop/Orders.java:8", "Prices.round shop/util/Prices.java:3", "Prices shop/util/Prices.java:2"]
    );
}

#[test]
fn c_and_cpp() {
    let header = "#define LIMIT 3
#define TWICE(x) (2 * (x))
typedef struct { int (*compare)(int); } table_t;
struct node { int value; };
char *lookup(int key);
";
    let shapes = "namespace geo {
class Shape {
 public:
  ~Shape();
  int area() const;
  int scale() const { return 1; }
};
int Shape::area() const { return scale() + *lookup(1); }
template <typename T> T &largest(T &a) { return a; }
}
";
    let code = "char *lookup(int key) {\n  int local = TWICE(key);\n}\n";
    let repo = Repo::of(&[("table.h", header), ("table.c", code), ("shapes.h", shapes)]);
    assert_defines(
        &repo,
        &[
            "variable LIMIT table.h:1",
            "type table_t table.h:3",
            "variable table_t.compare table.h:3",
            "variable node.value table.h:4",
            "function lookup table.c:1",
            "class geo.Shape shapes.h:2",
            "method geo.Shape.area shapes.h:8",
            "function geo.largest shapes.h:9",
        ],
    );
    assert_eq!(repo.edges("Shape::area", "callees"), ["geo.Shape.scale shapes.h:6", "lookup table.c:1"]);
    assert_eq!(repo.edges("lookup", "callees"), ["TWICE table.h:2"]);
}

#[test]
fn what_the_grammars_lack_costs_no_definitions() {
    let typescript = "export interface Box<in out A, out B> { a: A }
export const map: {
  <A>(f: A): Box<A, A>
  /** Data first. */
  <A>(self: A, f: A): Box<A, A>
} = dual(2, () => after())
export const after = () => 1
";
    let c = "__BEGIN_DECLS
extern int parse (const char *text) __THROW __nonnull ((1));
BOOL
ready(void) { if (x) CHECK(x); return (int) LIMIT; }
#define CHECK(x) x
";
    let cpp = "namespace lib VISIBLE(default) {
class LIB_EXPORT Widget : public Base {
  Q_OBJECT
 public:
  int size() const NOEXCEPT { return 1; }
};
}
";
    let rust = "cfg_net! {\n  impl Socket {\n    cfg_unix! { fn bind() { check() } }\n    fn open() {}\n  }\n}\nfn check() {}\n";
    let repo = Repo::of(&[("a.ts", typescript), ("b.c", c), ("c.cpp", cpp), ("d.rs", rust)]);
    assert_defines(
        &repo,
        &[
            "variable Box.a a.ts:1",
            "function after a.ts:7",
            "function parse b.c:2",
            "function ready b.c:4",
            "class lib.Widget c.cpp:2",
            "method lib.Widget.size c.cpp:5",
            "method Socket.bind d.rs:3",
        ],
    );
    assert_eq!(repo.edges("after", "callers"), ["map a.ts:6"]);
    assert_eq!(repo.edges("CHECK", "callers"), ["ready b.c:4"]);
    assert_eq!(repo.edges("check", "callers"), ["Socket.bind d.rs:3"]);
}

#[test]
fn a_syntax_error_costs_only_its_own_declaration() {
    let broken =
        "export interface Broken {\n  a: { b(: <\n\nexport function first() { second() }\n\nfunction second() {}\n";
    let repo = Repo::of(&[("a.ts", broken)]);
    assert_defines(&repo, &["function first a.ts:4", "function second a.ts:6"]);
    assert_eq!(repo.edges("second", "callers"), ["first a.ts:4"]);
}

#[test]
fn broken_and_deeply_nested_code_is_indexed_as_far_as_it_goes() {
    let pieces: Vec<_> =
        "fn |def |MACRO|out |,|class |func |struct |import |use |impl |é|日本|a|B|.|::|<|>|(|)|{|}|\"|'|/|\n|\r\n| |=|;|#|@|!|*|get(\"/"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut files = vec![("deep.js".to_owned(), "function f() {\n".repeat(5000) + &"}\n".repeat(5000))];
    for number in 0..270 {
        let extension = ["ts", "tsx", "js", "py", "rs", "go", "java", "c", "cpp"][number % 9];
        files.push((format!("{number}.{extension}"), (0..80).map(|_| pieces[random.usize(..pieces.len())]).collect()));
    }
    let repo = Repo::of(&files);
    assert_eq!(repo.index.current().unwrap().summary().parsed, 271);
    assert_eq!(repo.search("f")[0], "function f deep.js:1");
    for _ in 0..100 {
        let query: String = (0..random.usize(1..4)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        repo.search(&query);
        repo.call("get_code_context", serde_json::json!({ "question": format!("`{query}` {query}") }));
        let source = repo.try_call("get_symbol_source", serde_json::json!({ "symbol": query }));
        assert!(source.err().is_none_or(|error| error.code == "symbol_not_found"));
    }
}
