// Every page's address, on a new installation and on one that has something to show on each.
import { expect } from "@playwright/test";
import type { Backroom } from "./backroom";
import { Shop } from "./shop";

export const MARKUP = "<img src=x onerror=alert(1)>&amp;";

const AREAS = [
  ...["overview", "queue-processors", "new-queue-processor", "broken-items", "bulk-actions", "nodes", "traces"],
  ...["job-schedulers", "new-job-scheduler", "schedule-timeline", "listeners", "new-listener"],
  ...["cases", "new-case", "work", "service-levels"],
  ...["", "/cleared", "/thresholds", "/channels"].map((tab) => `alerts${tab}`),
  ...["", "/logging", "/users", "/tokens", "/audit"].map((tab) => `administration${tab}`),
];
const LISTS = ["ready", "scheduled", "blocked", "broken", "processed", "removed"].map((state) => `/${state}-items`);

function pages(backroom: Backroom, processor: string): string[] {
  const tabs = ["", ...LISTS, "/rule", "/new-item"].map((tab) => `queue-processors/${encodeURIComponent(processor)}${tab}`);
  return [...AREAS, ...tabs].map((path) => `${backroom.url}/${path}`);
}

export function emptyPages(backroom: Backroom): string[] {
  return [...pages(backroom, "standard"), `${backroom.url}/bulk-actions/new?state=broken&action=requeue`];
}

/** `word` goes into each name, key, error, payload and reason. Returns the addresses. */
export async function fill(backroom: Backroom, word = "Orders"): Promise<string[]> {
  const shop = new Shop(backroom, word, `About ${word}`, "max_attempts = 1\npartitions = 4");
  const order = (country: string) => JSON.stringify({ country, note: word, lines: [{ sku: "A" }] });
  await backroom.addNode(`node ${word}`);
  backroom.apply(`[setting.greeting]\nvalue = "${word}"\ndescription = "Opens each ${word} mail."`);
  backroom.run(["setting", "set", "greeting", `Dear ${word}`, "--reason", word]);
  backroom.run(["token", "create", word, "--role", "producer"]);
  backroom.run(["alert", "add-channel", "pager", "--http", `${backroom.url}/healthz`]);
  const schedule = ['schedule={ every = "1s" }', `description=${word}`, `parameters=${JSON.stringify({ word })}`];
  backroom.run(["job-scheduler", "create", word, "activity=count", ...schedule, "--sql", "select ($1 ->> 'word')::int"]);
  const listener = [`directory=${backroom.inbox(word)}`, "queue_processor=standard", "activity=ignore", "settle=100ms"];
  backroom.apply('[activity.ignore]\nsql = "select 1"\nallow_by_name = true');
  backroom.run(["listener", "create", word, ...listener, 'fields={ n = { type = "integer" } }', `description=${word}`]);
  backroom.drop(word, `${word}.csv`, `n,note\n1,"${word}"\n"${word}",2\n`);
  await expect.poll(() => backroom.sql("select count(*) from backroom.set_aside")).toBe("1");
  backroom.apply(`[sla."${word}"]\ndeadline = { after = "1ms", urgency = 5, notify = "assignee" }
    [[case_type."${word}".stage]]\nname = "${word}"\nflows = [
      { steps = [{ approval = "${word}", workbasket = "${word}", sla = "${word}" }] },
      { steps = [{ wait = { duration = "2d", may_cancel = true } }] },
    ]`);
  const parent = backroom.run(["case", "create", word, order("DE")]);
  backroom.run(["case", "create", word, "--parent", parent]);
  await expect.poll(() => backroom.sql("select count(*) from backroom.case_notices")).toBe("2");
  const trace = /\d+/.exec(backroom.run(["trace", "start", word]))?.[0];

  const traced = () => Number(backroom.sql("select count(*) from backroom.trace_events"));
  await expect.poll(() => (shop.queue([order("DE")], `${word} 0`), traced())).toBeGreaterThan(0);
  const [processed] = shop.queue([order("DE")], `${word} 1`);
  const [broken] = shop.queue([order(word), order("DE")], `${word} 2`);
  const [removed, other] = shop.queue([order(word), JSON.stringify({ total: word })]);
  await shop.untilBroken([broken, removed, other]);
  backroom.run(["queue-processor", "remove", word, removed]);
  shop.queueMany(2, `'${order("GB")}'`, "run_at => now() + '2h'");
  const alerts = (which: string) => backroom.sql(`select count(*) from backroom.alerts where ${which}`);
  backroom.run(["queue-processor", "override", word, "threads=3", "--reason", word]);
  shop.operate("disable");
  backroom.run(["alert", "set", "left_stopped", "1s"]);
  await expect.poll(() => alerts("kind = 'left_stopped' and raised_at is not null")).toBe("1");
  backroom.run(["alert", "set", "left_stopped", "1h"]);
  await expect.poll(() => alerts("cleared_at is not null")).not.toBe("0");
  shop.queue([order("DE"), order("GB")], `${word} 3`);

  const bulk = (query: string) => `${backroom.url}/bulk-actions/new?processor=${encodeURIComponent(word)}&${query}`;
  const cause = backroom.sql("select min(cause) from backroom.causes");
  return [
    ...pages(backroom, word),
    `${shop.page()}?cause=${cause}`,
    `${shop.item(broken)}?cause=${cause}`,
    shop.item(processed),
    ...["", "/rule"].map((tab) => `${backroom.url}/job-schedulers/${encodeURIComponent(word)}${tab}`),
    ...["", "/set-aside", "/set-aside/1", "/arrivals/1", `/preview?sample=${encodeURIComponent(`n,m\n1,"${word}"`)}`, "/rule"].map(
      (tab) => `${backroom.url}/listeners/${encodeURIComponent(word)}${tab}`,
    ),
    `${backroom.url}/cases/${parent}`,
    `${backroom.url}/work?holder=${encodeURIComponent(`workbasket:${word}`.toLowerCase())}`,
    `${backroom.url}/traces/${trace}`,
    ...["requeue", "remove", "export", "change&path=country&value=GB"].map((action) => bulk(`state=broken&action=${action}`)),
    bulk("state=ready&action=reschedule"),
  ];
}
