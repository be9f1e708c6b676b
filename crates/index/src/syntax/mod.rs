//! Reads definitions and calls from code. Each language is a list of node kinds, with what to do at each.

mod c;
mod calls;
mod go;
mod java;
mod mask;
mod python;
mod recovery;
mod rust;
mod script;
mod walk;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::time::Instant;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Range};

use crate::format::Facts;
use crate::limits::{MAX_MACRO_DEPTH, MAX_MEAN_LINE_BYTES, MAX_PARSE_TIME};
use crate::progress::Watch;
use walk::Walk;

/// Languages whose files can call one another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    Script,
    Python,
    Rust,
    Go,
    Java,
    C,
}

impl Family {
    pub fn of(path: &str) -> Option<Self> {
        grammar(path).map(|(family, _)| family)
    }

    /// Whether `f()` may call a method.
    pub fn has_implicit_this(self) -> bool {
        matches!(self, Self::Java | Self::C)
    }
}

type Rule = fn(&mut Walk, Node);
type Rules = &'static [(&'static str, Rule)];

struct Grammar {
    language: Language,
    /// By the id of a node's kind.
    rules: Vec<Option<Rule>>,
}

impl Grammar {
    /// `rules` name their kinds with spaces between them.
    fn new(language: impl Into<Language>, rules: Rules) -> Self {
        let language = language.into();
        let rule = |id| {
            let kind = language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id))?;
            rules.iter().find(|(kinds, _)| kinds.split(' ').any(|it| it == kind)).map(|(_, rule)| *rule)
        };
        Self { rules: (0..language.node_kind_count() as u16).map(rule).collect(), language }
    }
}

type Lazy = LazyLock<Grammar>;
static TYPESCRIPT: Lazy = Lazy::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TYPESCRIPT, script::RULES));
static TSX: Lazy = Lazy::new(|| Grammar::new(tree_sitter_typescript::LANGUAGE_TSX, script::RULES));
static JAVASCRIPT: Lazy = Lazy::new(|| Grammar::new(tree_sitter_javascript::LANGUAGE, script::RULES));
static PYTHON: Lazy = Lazy::new(|| Grammar::new(tree_sitter_python::LANGUAGE, python::RULES));
static RUST: Lazy = Lazy::new(|| Grammar::new(tree_sitter_rust::LANGUAGE, rust::RULES));
static GO: Lazy = Lazy::new(|| Grammar::new(tree_sitter_go::LANGUAGE, go::RULES));
static JAVA: Lazy = Lazy::new(|| Grammar::new(tree_sitter_java::LANGUAGE, java::RULES));
static C: Lazy = Lazy::new(|| Grammar::new(tree_sitter_c::LANGUAGE, c::RULES));
static CPP: Lazy = Lazy::new(|| Grammar::new(tree_sitter_cpp::LANGUAGE, c::RULES));

fn grammar(path: &str) -> Option<(Family, &'static Lazy)> {
    Some(match path.rsplit_once('.')?.1 {
        "ts" | "mts" | "cts" => (Family::Script, &TYPESCRIPT),
        "tsx" => (Family::Script, &TSX),
        "js" | "jsx" | "mjs" | "cjs" => (Family::Script, &JAVASCRIPT),
        "py" | "pyi" => (Family::Python, &PYTHON),
        "rs" => (Family::Rust, &RUST),
        "go" => (Family::Go, &GO),
        "java" => (Family::Java, &JAVA),
        "c" | "h" => (Family::C, &C),
        "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "tcc" | "ipp" => (Family::C, &CPP),
        _ => return None,
    })
}

/// `None` for a file that is not code, is minified, or takes too long to parse.
pub fn read<'s>(parser: &mut Parser, path: &str, text: &'s str, watch: Watch) -> Option<Facts<'s>> {
    let (family, grammar) = grammar(path)?;
    if text.len() / (memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1) > MAX_MEAN_LINE_BYTES {
        return None;
    }
    let grammar: &Grammar = if path.ends_with(".h") && c::is_cpp(text) { &CPP } else { grammar };
    // This also drops what an abandoned parse has left.
    parser.set_language(&grammar.language).ok()?;
    let mut input = Cow::from(text.as_bytes());
    match family {
        Family::C => mask::c(input.to_mut()),
        Family::Script if path.ends_with("ts") || path.ends_with("tsx") => {
            mask::typescript(input.to_mut(), path.ends_with('x'));
        }
        _ => {}
    }
    let (walk, deadline) = (Walk::new(family, text), Instant::now() + MAX_PARSE_TIME);
    let mut reader = Reader { parser, grammar, input: &input, walk, watch, deadline };
    reader.read(None, 0)?;
    Some(reader.walk.finish())
}

struct Reader<'a, 's> {
    parser: &'a mut Parser,
    grammar: &'a Grammar,
    input: &'a [u8],
    walk: Walk<'s>,
    watch: Watch<'a>,
    deadline: Instant,
}

impl Reader<'_, '_> {
    /// Parses the file, or a part that lies within `depth` others, and applies the rules to each node.
    fn read(&mut self, part: Option<Range>, depth: usize) -> Option<()> {
        let mut check = |_: &ParseState| {
            let go_on = Instant::now() < self.deadline && self.watch.check().is_ok();
            if go_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        // A short parse never calls `check`.
        (Instant::now() < self.deadline).then_some(())?;
        let mut input = |at: usize, _| self.input.get(at..).unwrap_or_default();
        self.parser.set_included_ranges(part.as_slice()).ok()?;
        let options = ParseOptions::new().progress_callback(&mut check);
        let tree = self.parser.parse_with_options(&mut input, None, Some(options))?;

        let may_recover = depth == 0 && tree.root_node().has_error();
        let (mut cursor, mut level) = (tree.walk(), 0);
        loop {
            let node = cursor.node();
            // Other languages have namespaces and guards whose contents are not indented.
            let is_statement = level == 1 && self.walk.family == Family::Script;
            let is_broken = may_recover && ((node.is_error() && level < 8) || (is_statement && node.has_error()));
            let mut parts = if is_broken { recovery::declarations(node, self.input) } else { Vec::new() };
            if parts.is_empty()
                && let Some(Some(rule)) = self.grammar.rules.get(usize::from(node.kind_id()))
            {
                self.walk.arrive(node);
                rule(&mut self.walk, node);
                parts.extend(self.walk.unparsed.take().filter(|_| depth < MAX_MACRO_DEPTH));
            }
            if parts.is_empty() && cursor.goto_first_child() {
                level += 1;
                continue;
            }
            for part in parts {
                self.read(Some(part), depth + 1)?;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(());
                }
                level -= 1;
            }
        }
    }
}

fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}
