// Data flows, traces and nodes, with two nodes at work.
import { area, button, callout, card, download, expect, field, letGo, link, open, rowWith, search, stepToChange, tab, test } from "../support/fixtures";
import { Shop } from "../support/shop";

const ORDER = `'{"country": "DE"}'`;

test("a data flow shows its stages, its limit, its charts and its nodes", async ({ operator: page, cluster }) => {
  const shop = new Shop(cluster, undefined, undefined, "max_attempts = 1\npartitions = 4");
  const expectNoLoads = await open(page, shop.url());
  const stage = (name: string) => card(page, "Stages").locator(`.${name} .tile-value`);
  shop.queueMany(20, ORDER);
  shop.queueMany(3, ORDER, "run_at => now() + '1h'");
  shop.queue(['{"country": "UK"}', ...Array<string>(30).fill("{}")], "stuck");
  for (const [name, count] of Object.entries({ processed: "20", scheduled: "3", broken: "1", blocked: "30", queued: "0" })) {
    await expect(stage(name)).toHaveText(count);
  }
  await expect(card(page, "Run")).toContainText(/Records processed\s*20/);
  await expect(card(page, "By node").getByRole("rowheader")).toHaveText(["first", "second"]);
  await expect(card(page, "By partition").getByRole("rowheader")).toHaveCount(4);
  await expect(link(card(page, "By partition"), "stuck (30 blocked)")).toBeVisible();

  await button(page, "Stop on second").click();
  await letGo(page);
  await expect(rowWith(card(page, "By node"), "second")).toContainText("Stopped");
  await expect(card(page, "By partition").locator('[data-label="Owner"]')).toHaveText(Array(4).fill("first"));
  await expect(card(page, "Life-cycle events")).toContainText("second");

  cluster.run(["queue-processor", "override", shop.name, "rate_limit=5/s"]);
  shop.queueMany(1000, ORDER);
  await expect(callout(page, "It is behind")).toContainText(/rate.limit/);

  const chart = page.getByRole("figure").filter({ hasText: "In and out" });
  const [plot, moment] = [chart.getByRole("img"), chart.locator("figcaption .muted")];
  await expect(chart.locator(".mark")).not.toHaveCount(0);
  await plot.hover({ position: { x: 5, y: 20 } });
  await expect(moment).toHaveText(/^[\d:]+ UTC$/);
  await letGo(page);
  await expect(moment).toHaveText("latest");
  await plot.press("ArrowRight");
  const last = await moment.innerText();
  await plot.press("ArrowLeft");
  await expect(moment).not.toHaveText(last);
  await plot.press("ArrowRight");
  await stepToChange(chart, "second");

  await tab(page, "30d").click();
  await expect(page).toHaveURL(`${shop.url()}?range=30d`);
  await expect(chart.locator(".x-axis span").first()).toHaveText(/^\d\d-\d\d /);
  shop.operate("disable");
  expectNoLoads();
});

test("a trace gathers events from both nodes", { tag: "@base-path" }, async ({ operator: page, cluster, shop }) => {
  const expectNoLoads = await open(page, `${cluster.url}/traces`);
  await field(page, "Rule").selectOption(`Queue processor ${shop.name}`);
  await button(page, "Start").click();
  const events = page.locator(".event");
  await expect(page.getByText("No event to show")).toBeVisible();
  await letGo(page);
  await expect(async () => {
    shop.queueMany(16, ORDER, "key => 'customer-' || n");
    for (const node of ["first", "second"]) await expect(events.filter({ hasText: node })).not.toHaveCount(0, { timeout: 3000 });
  }).toPass();

  await link(page, "Pause").click();
  await expect(link(page, "Follow")).toBeVisible();
  const total = card(page, "All attempts").locator("dd").last();
  await expect(total).toHaveText(/\d+/);
  const before = Number(await total.innerText());
  const [broken] = await shop.breakItems(1);
  await expect.poll(async () => Number(await total.innerText())).toBeGreaterThan(before);
  const failure = events.filter({ hasText: "Broken" });
  await expect(failure).toHaveCount(0);
  await link(page, "Follow").click();
  await failure.locator("summary").click();
  await expect(failure).toContainText("violates foreign key constraint");
  await expect(failure.locator(".waterfall-line")).toContainText(["Wait in line", /SQL/]);

  await tab(page, "Broken").click();
  await expect(events).toHaveText([new RegExp(`Item ${broken}`)]);
  await tab(page, "All").click();
  await expect(events).not.toHaveCount(1);
  await search(page, "second");
  await expect(events.filter({ hasText: "first" })).toHaveCount(0);
  await expect(events).not.toHaveCount(0);

  await button(page, "Stop").click();
  await expect(card(page, "All attempts").locator(".badge")).toHaveText("Stopped");
  const { text } = await download(page, "Download");
  const nodes = text.trim().split("\n").map((line) => (JSON.parse(line) as { node?: string }).node);
  expect(nodes).toEqual(expect.arrayContaining(["first", "second"]));
  expectNoLoads();
});

test("a node shows what it runs, and is drained", async ({ operator: page, cluster }) => {
  cluster.sql("create table gate (); create function wait_at_gate() returns void language plpgsql as $$ begin while not exists (select from gate) loop perform pg_sleep(0.1); end loop; end $$");
  cluster.apply('[activity.gate]\nsql = "select wait_at_gate()"\n[queue_processor.Gate]\nactivity = "gate"');
  const expectNoLoads = await open(page, `${cluster.url}/nodes`);
  const state = (node: string) => card(page, node).locator(".card-head .badge");
  await expect(card(page, "second")).toContainText("BackgroundProcessing");
  await button(page, "Drain first").click();
  await expect(state("first")).toHaveText("Drained, and safe to stop");

  const id = cluster.run(["enqueue", "Gate"]);
  await expect(link(card(page, "second"), id)).toBeVisible();
  await button(page, "Resume first").click();
  await expect(state("first")).toHaveText("Working");
  await button(page, "Drain second").click();
  await letGo(page);
  await expect(state("second")).toHaveText("Draining");
  cluster.sql("insert into gate default values");
  await expect(state("second")).toHaveText("Drained, and safe to stop");
  await button(page, "Resume second").click();
  await expect(state("second")).toHaveText("Working");
  await cluster.removeNodes();
  await expect(card(page, "second")).toBeHidden();
  expectNoLoads();
});

test("a node that is killed is shown as lost, with an alert", async ({ operator: page, backroom }) => {
  // No other node is of its type, so none is taken for its replacement.
  const node = await backroom.addNode("doomed", ["--lease", "3s", "--node-type", "Reports"]);
  const expectNoLoads = await open(page, `${backroom.url}/nodes`);
  await expect(card(page, "doomed")).toContainText("Working");
  await area(page, "Alerts").click();
  node.kill("SIGKILL");
  await link(callout(page, 'Node "doomed"'), "See the nodes").click();
  await expect(card(page, "doomed").locator(".badge")).toHaveText("Lost");
  expectNoLoads();
});
