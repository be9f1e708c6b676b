import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 375, height: 740 };
/** A folder for a picture of every page that is inspected. */
const SCREENSHOTS = process.env.PIER_PANEL_SCREENSHOTS;

export function launch(): Promise<Browser> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const candidates = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = process.env.PIER_CHROMIUM ?? candidates.find(existsSync);
  assert(executablePath, "install Chromium, or name it in PIER_CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** One person's browser, driven by what they would read. */
export class Visitor {
  readonly page: Page;
  /** Uncaught errors, breaches of the content security policy, and requests to other hosts. */
  readonly incidents: string[] = [];

  private constructor(page: Page) {
    this.page = page;
  }

  static async of(browser: Browser, baseURL: string): Promise<Visitor> {
    const page = await browser.newPage({ baseURL, viewport: DESKTOP, reducedMotion: "reduce", locale: "en-US" });
    const visitor = new Visitor(page);
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => visitor.incidents.push(String(error)));
    page.on("console", (line) => /Content.Security.Policy/.test(line.text()) && visitor.incidents.push(line.text()));
    page.on("request", (request) => request.url().startsWith(baseURL) || visitor.incidents.push(request.url()));
    return visitor;
  }

  open = (path: string) => this.page.goto(`/admin${path}`);
  button = (name: string | RegExp, within: Page | Locator = this.page) =>
    within.getByRole("button", { name, exact: true });
  link = (name: string | RegExp) => this.page.getByRole("link", { name, exact: true });
  field = (label: string) =>
    this.page.getByLabel(label, { exact: true }).and(this.page.locator("input, select, textarea"));
  press = (name: string | RegExp) => this.button(name).click();
  follow = (name: string | RegExp) => this.link(name).first().click();
  sees = (text: string | RegExp) => this.page.getByText(text).filter({ visible: true }).first().waitFor();

  async fill(fields: Record<string, string>): Promise<void> {
    for (const [label, value] of Object.entries(fields)) await this.field(label).fill(value);
  }

  /** Presses a button of the open dialog, and waits for that to close. */
  async confirm(name: string): Promise<void> {
    const dialog = this.page.getByRole("dialog");
    await this.button(name, dialog).click();
    await dialog.waitFor({ state: "detached" });
  }

  async save(): Promise<void> {
    await this.press("Save");
    await this.sees(/^Saved\.$/);
  }

  async say(message: string): Promise<void> {
    await this.field("Message").fill(message);
    await this.field("Message").press("Enter");
  }

  /** Holds the page to axe's rules, in light on a desktop and in dark on a phone, where it must not scroll sideways. */
  async inspect(name: string): Promise<void> {
    const { page } = this;
    await page.locator("[aria-busy], [data-loading]").first().waitFor({ state: "detached" });
    if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
    const looks = [
      ...(SCREENSHOTS ? [["dark", "dark", DESKTOP] as const] : []),
      ["phone", "dark", PHONE] as const,
      ["light", "light", DESKTOP] as const,
    ];
    for (const [look, colorScheme, size] of looks) {
      await page.setViewportSize(size);
      await page.emulateMedia({ colorScheme });
      await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
      // Colours are judged once they have stopped changing.
      await page.waitForFunction(() => document.getAnimations().every((it) => !(it instanceof CSSTransition)));
      if (SCREENSHOTS) {
        await page.evaluate(() => scrollTo(0, 0));
        await page.screenshot({ path: join(SCREENSHOTS, `${name}.${look}.png`), fullPage: true });
      }
      const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const found = serious.flatMap(({ nodes }) => nodes.map((node) => `${node.html}: ${node.failureSummary}`));
      assert.deepEqual(found, [], `${name}, ${look}`);
      const width = await page.evaluate<number>("document.documentElement.scrollWidth");
      assert(width <= size.width, `${name}, ${look}, is ${width} pixels wide`);
    }
  }
}
