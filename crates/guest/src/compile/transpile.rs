//! TypeScript and ES modules to the body of a generator function, which yields each static import.

use std::path::Path;

use oxc::allocator::{Allocator, CloneIn, ReplaceWith};
use oxc::ast::AstKind;
use oxc::ast::ast::ImportDeclarationSpecifier::ImportNamespaceSpecifier;
use oxc::ast::ast::{ArrowFunctionExpression, Expression, Function, Program, Statement};
use oxc::ast::builder::AstBuilder;
use oxc::ast_visit::Visit;
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::{ParseOptions, Parser, ParserReturn};
use oxc::semantic::{ScopeFlags, SemanticBuilder};
use oxc::span::SourceType;
use oxc::transformer::{DecoratorOptions, HelperLoaderOptions, TransformOptions, Transformer};
use oxc::transformer_plugins::ModuleRunnerTransform;
use serde::{Deserialize, Serialize};

use super::CompileError;
use super::location::{Location, PositionMap};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Transpiled {
    #[serde(skip)]
    pub code: String,
    /// The specifiers of the static imports.
    pub imports: Vec<String>,
    pub is_module: bool,
    /// Whether it uses top-level await. If not, `require` can run it.
    pub awaits: bool,
    #[serde(skip)]
    pub positions: Option<PositionMap>,
}

pub fn parse<'a>(allocator: &'a Allocator, file: &str, text: &'a str) -> ParserReturn<'a> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    Parser::new(allocator, text, SourceType::from_path(file).unwrap_or(SourceType::ts())).with_options(options).parse()
}

pub fn transpile(file: &str, text: &str, with_positions: bool) -> Result<Transpiled, CompileError> {
    let allocator = Allocator::default();
    let path = Path::new(file);
    let check = |diagnostics: &Diagnostics, fatal| check(file, text, diagnostics, fatal);

    let parsed = parse(&allocator, file, text);
    check(&parsed.diagnostics, parsed.panicked)?;
    let mut program = parsed.program;
    program.hashbang = None;
    split_namespace_imports(&allocator, &mut program);

    let analysed = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&program);
    check(&analysed.diagnostics, false)?;
    let scoping = analysed.semantic.into_scoping();
    let transformer = Transformer::new(&allocator, path, &transform_options());
    check(&transformer.build_with_scoping(scoping, &mut program).diagnostics, true)?;

    let scoping = SemanticBuilder::new().build(&program).semantic.into_scoping();
    let (imports, _) = ModuleRunnerTransform::new().transform(&allocator, &mut program, scoping);
    yield_imports(&allocator, &mut program);
    let mut awaits = TopLevelAwait(false);
    awaits.visit_program(&program);

    let source_map_path = with_positions.then(|| path.to_owned());
    let options = CodegenOptions { comments: CommentOptions::disabled(), source_map_path, ..CodegenOptions::default() };
    let generated = Codegen::new().with_options(options).build(&program);
    let positions = generated.map.map(|map| {
        let pairs = map
            .get_tokens()
            .map(|token| ((token.get_dst_line(), token.get_dst_col()), (token.get_src_line(), token.get_src_col())));
        PositionMap(pairs.collect())
    });
    let is_module = parsed.module_record.has_module_syntax;
    let imports = imports.into_iter().collect();
    Ok(Transpiled { code: generated.code, imports, is_module, awaits: awaits.0, positions })
}

/// Decorators are of the kind that Pi's loader has. The guest's loader supplies their helpers.
fn transform_options() -> TransformOptions {
    TransformOptions {
        decorator: DecoratorOptions { legacy: true, emit_decorator_metadata: true, strict_null_checks: false },
        helper_loader: HelperLoaderOptions { module_name: "pier:decorators".into(), ..HelperLoaderOptions::default() },
        ..TransformOptions::default()
    }
}

/// Fails with the first error. Pi checks no types, so a breach of TypeScript's own rules counts only if `fatal`.
fn check(file: &str, text: &str, diagnostics: &Diagnostics, fatal: bool) -> Result<(), CompileError> {
    let Some(error) = diagnostics.errors().find(|error| fatal || error.code.scope.as_deref() != Some("TS")) else {
        return Ok(());
    };
    let label = error.labels.iter().max_by_key(|label| (label.primary(), label.offset()));
    let location = Location::at(file, text, label.map_or(0, |label| label.offset() as usize));
    Err(CompileError::Syntax { location, message: error.message.to_string() })
}

/// Makes two statements of `import a, * as b from "c"`, since the module transform would lose `a`.
fn split_namespace_imports<'a>(allocator: &'a Allocator, program: &mut Program<'a>) {
    for index in (0..program.body.len()).rev() {
        let Statement::ImportDeclaration(import) = &mut program.body[index] else { continue };
        let specifiers = import.specifiers.as_ref().map(|specifiers| specifiers.as_slice());
        if let Some([_, ImportNamespaceSpecifier(_)]) = specifiers {
            let mut second = import.clone_in(allocator);
            import.specifiers.iter_mut().for_each(|specifiers| specifiers.truncate(1));
            let is_namespace = |specifier: &_| matches!(specifier, ImportNamespaceSpecifier(_));
            second.specifiers.iter_mut().for_each(|specifiers| specifiers.retain(is_namespace));
            program.body.insert(index + 1, Statement::ImportDeclaration(second));
        }
    }
}

/// The module transform awaits each import. Yielding it instead lets the loader run a module synchronously.
fn yield_imports<'a>(allocator: &'a Allocator, program: &mut Program<'a>) {
    let builder = AstBuilder::new(allocator);
    let is_import = |expression: &Expression<'_>| matches!(expression, Expression::CallExpression(call) if call.callee.is_specific_id("__vite_ssr_import__"));
    for statement in &mut program.body {
        let Statement::VariableDeclaration(declaration) = statement else { continue };
        for value in declaration.declarations.iter_mut().filter_map(|declarator| declarator.init.as_mut()) {
            value.replace_with(|value| match value {
                Expression::AwaitExpression(awaited) if is_import(&awaited.argument) => {
                    Expression::new_yield_expression(awaited.span, false, Some(awaited.unbox().argument), &builder)
                }
                other => other,
            });
        }
    }
}

struct TopLevelAwait(bool);

impl<'a> Visit<'a> for TopLevelAwait {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.0 |= match node {
            AstKind::AwaitExpression(_) => true,
            AstKind::ForOfStatement(statement) => statement.r#await,
            AstKind::VariableDeclaration(declaration) => declaration.kind.is_await(),
            _ => false,
        };
    }

    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}
}
