// What the specs share: one server for each project, a signed-in page, and checks on every page.
import { readFile } from "node:fs/promises";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Backroom } from "./backroom";
import { Shop } from "./shop";

export interface Options {
  basePath: string;
}

export const PASSWORD = "a long enough phrase";

interface Fixtures {
  /** A page with an operator signed in. */
  operator: Page;
  administrator: Page;
  shop: Shop;
  /** The shared server, with the node "second" beside "first" for this test. */
  cluster: Backroom;
  /** A server for this test alone, which it must start. */
  ownServer: (flags?: string[]) => Backroom;
  /** Console errors that the test brings about on purpose. */
  expectedErrors: RegExp;
}

let users = 0;

export const test = base.extend<Fixtures, Options & { backroom: Backroom }>({
  basePath: ["", { scope: "worker", option: true }],
  expectedErrors: [/^$/, { option: true }],
  backroom: [
    async ({ basePath }, use) => {
      const backroom = new Backroom(basePath);
      await backroom.start();
      await use(backroom);
      await backroom.remove();
    },
    { scope: "worker" },
  ],
  ownServer: async ({ basePath, page }, use) => {
    const servers: Backroom[] = [];
    await use((flags) => servers[servers.push(new Backroom(basePath, flags)) - 1]);
    await page.close();
    for (const server of servers) await server.remove();
  },
  page: async ({ page, expectedErrors }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("dialog", (dialog) => errors.push(`a script opened a dialog: ${dialog.message()}`));
    page.on("console", (message) => {
      if (["error", "warning"].includes(message.type())) errors.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).hostname !== "127.0.0.1") errors.push(`a request left: ${request.url()}`);
    });
    await use(page);
    expect(errors.filter((error) => !expectedErrors.test(error))).toEqual([]);
  },
  operator: async ({ page, backroom }, use) => {
    await createUser(page, backroom.invite("operator"));
    await use(page);
  },
  administrator: async ({ page, backroom }, use) => {
    await createUser(page, backroom.invite("administrator"));
    await use(page);
  },
  cluster: async ({ backroom }, use) => {
    await backroom.addNode("second");
    await use(backroom);
    await backroom.removeNodes();
  },
  shop: async ({ backroom }, use) => use(new Shop(backroom)),
});

export { expect };

/** Follows a one-time link, and returns the new user's name. */
export async function createUser(page: Page, invitation: string, name = `user-${++users}`): Promise<string> {
  await page.goto(invitation);
  await enter(page, name, PASSWORD, "Create account");
  await expect(page.getByRole("heading", { name: "Overview", level: 1 })).toBeVisible();
  await page.waitForLoadState();
  return name;
}

export async function enter(page: Page, name: string, password: string, button = "Sign in"): Promise<void> {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: button }).click();
}

export async function hydrated(page: Page): Promise<void> {
  await expect(page.locator("body[data-hydrated]")).toBeAttached();
}

/**
 * Opens a page and waits for hydration. Returns a check that no page has been loaded since: broken
 * hydration would otherwise pass, because forms and links fall back to the server.
 */
export async function open(page: Page, url: string): Promise<() => void> {
  await page.goto(url);
  await hydrated(page);
  let loads = 0;
  page.on("domcontentloaded", () => loads++);
  return () => expect(loads, "page loads").toBe(0);
}

export function row(page: Page, name: string): Locator {
  return page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) });
}

export function cell(page: Page, name: string, column: string): Locator {
  return row(page, name).locator(`[data-label="${column}"]`);
}

export function notice(page: Page): Locator {
  return page.locator(".notice");
}

export function button(page: Page | Locator, name: string): Locator {
  return page.getByRole("button", { name, exact: true });
}

export function link(page: Page | Locator, name: string | RegExp): Locator {
  return page.getByRole("link", { name, exact: true });
}

export function field(page: Page | Locator, label: string): Locator {
  return page.getByLabel(label, { exact: true }).and(page.locator("input, select, textarea"));
}

/** A card, by its title. */
export function card(page: Page, name: string | RegExp): Locator {
  return page.getByRole("region", { name, exact: true });
}

export function rowWith(page: Page | Locator, text: string | RegExp): Locator {
  return page.locator("tbody tr").filter({ hasText: text });
}

export function callout(page: Page | Locator, text: string | RegExp): Locator {
  return page.locator(".callout").filter({ hasText: text });
}

export function area(page: Page, name: string): Locator {
  return page.getByRole("navigation", { name: "Areas" }).getByRole("link", { name });
}

export function tab(page: Page, name: string): Locator {
  return page.locator(".tabs").getByRole("link", { name });
}

/** The ids in a list of items. */
export function listed(page: Page): Locator {
  return card(page, "Items").getByRole("rowheader").getByRole("link");
}

/** Follows a link in the only menu of a row or a toolbar. */
export async function choose(within: Locator, entry: string): Promise<void> {
  await within.locator(".menu summary").click();
  await within.locator(".menu[open]").getByText(entry, { exact: true }).click();
}

export async function search(page: Page, text: string): Promise<void> {
  await page.getByRole("searchbox").fill(text);
  await page.getByRole("searchbox").press("Enter");
}

/** Takes the pointer and the focus off whatever they hold still. */
export async function letGo(page: Page): Promise<void> {
  await page.getByRole("heading", { level: 1 }).click();
}

export async function download(page: Page, name: string): Promise<{ name: string; text: string }> {
  const [file] = await Promise.all([page.waitForEvent("download"), link(page, name).click()]);
  return { name: file.suggestedFilename(), text: await readFile(await file.path(), "utf8") };
}

/** Steps back through a chart by keyboard, until it reads out an operator's change that has `text`. */
export async function stepToChange(chart: Locator, text: string): Promise<void> {
  await chart.getByRole("img").press("ArrowRight");
  await expect(async () => {
    const read = await chart.locator(".changes").allInnerTexts();
    await chart.getByRole("img").press("ArrowLeft");
    expect(read.join()).toContain(text);
  }).toPass({ intervals: [0], timeout: 20_000 });
}
