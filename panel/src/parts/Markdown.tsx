// Markdown as React elements. No HTML is ever parsed, so a model's markup stays text, and no image is fetched.

import { Anchor, Code } from "@mantine/core";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { Plain } from "./Fold";

/** Longer text is shown as it is: some input takes the lexer quadratic time. */
const LONGEST = 50_000;

/** Spread, since the children have no keys. */
const within = (tag: string | typeof Fragment, children: ReactNode[], props?: object) =>
  createElement(tag, props, ...children);

const all = (tokens: Token[] = []) => within(Fragment, (tokens as MarkedToken[]).map(render));

const row = (tag: "th" | "td", cells: Tokens.TableCell[]) =>
  within(
    "tr",
    cells.map((cell) => within(tag, [all(cell.tokens)])),
  );

function render(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "br":
    case "hr":
      return createElement(token.type);
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return within(token.type, [all(token.tokens)]);
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return <p style={{ fontWeight: 600, fontSize: token.depth < 3 ? "1.1em" : "1em" }}>{all(token.tokens)}</p>;
    case "list":
      return within(token.ordered ? "ol" : "ul", token.items.map(render), { start: token.start || undefined });
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "table":
      return (
        <table>
          <thead>{row("th", token.header)}</thead>
          {within(
            "tbody",
            token.rows.map((cells) => row("td", cells)),
          )}
        </table>
      );
    case "code":
      return <Plain text={token.text} />;
    case "codespan":
      return <Code>{token.text}</Code>;
    case "link":
    case "image":
      if (!/^(https?|mailto):/i.test(token.href)) return token.raw;
      return (
        <Anchor href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {(token.type === "link" && all(token.tokens)) || token.text || token.href}
        </Anchor>
      );
    case "html":
      return token.block ? <p style={{ whiteSpace: "pre-wrap" }}>{token.raw.trim()}</p> : token.raw;
    case "text":
      return token.tokens ? all(token.tokens) : token.text;
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}

function parsed(text: string): ReactNode {
  try {
    return text.length <= LONGEST && all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // It nests deeper than the stack.
    return null;
  }
}

export const Markdown = memo(({ text }: { text: string }) => (
  <div className="prose">{parsed(text) || <Plain text={text} />}</div>
));
