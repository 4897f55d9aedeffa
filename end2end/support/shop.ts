// A processor for one test. It records orders, and breaks on any country but DE and GB, or a bad total.
import { expect } from "@playwright/test";
import type { Backroom } from "./backroom";

let shops = 0;

export class Shop {
  private readonly table = `orders_${++shops}`;

  constructor(
    private readonly backroom: Backroom,
    readonly name = `Orders ${shops}`,
    description = "Records paid orders.",
    rule = "max_attempts = 1",
  ) {
    backroom.sql(`
      set client_min_messages = warning;
      create table if not exists countries (code text primary key);
      insert into countries values ('DE'), ('GB') on conflict do nothing;
      create table ${this.table} (turn serial, country text references countries,
        total numeric check (total >= 0), data jsonb)`);
    backroom.apply(`
      [activity.${this.table}]
      sql = "insert into ${this.table} (country, total, data) values ($1 ->> 'country', ($1 ->> 'total')::numeric, $1)"
      [queue_processor.${JSON.stringify(name)}]
      activity = "${this.table}"
      description = ${JSON.stringify(description)}
      ${rule}`);
  }

  /** Its data flow, or a page under that. */
  url(page = ""): string {
    return `${this.backroom.url}/queue-processors/${encodeURIComponent(this.name)}${page && `/${page}`}`;
  }

  page(state = "broken"): string {
    return this.url(`${state}-items`);
  }

  item(id: string): string {
    return this.url(`items/${id}`);
  }

  operate(verb: "enable" | "disable"): void {
    this.backroom.run(["queue-processor", verb, this.name]);
  }

  /** Queues an item for each `n` from 1 to `count`. `payload` and `options` are SQL. */
  queueMany(count: number, payload: string, options = ""): string[] {
    const call = `backroom.enqueue($name$${this.name}$name$, ${payload}${options && `, ${options}`})`;
    return this.backroom.sql(`select ${call} from generate_series(1, ${count}) n`).split("\n");
  }

  count(): number {
    return Number(this.backroom.sql(`select count(*) from ${this.table}`));
  }

  /** Returns the items' ids. */
  queue(payloads: string[], key?: string): string[] {
    const command = ["enqueue", this.name, "-", ...(key === undefined ? [] : ["--key", key])];
    return this.backroom.run(command, payloads.join("\n")).split("\n");
  }

  /** Queues orders that break, and returns their ids once they have. */
  async breakItems(count: number, country = "UK"): Promise<string[]> {
    const ids = this.queue(Array.from({ length: count }, (_, n) => JSON.stringify({ n, country })));
    await this.untilBroken(ids);
    return ids;
  }

  async untilBroken(ids: string[]): Promise<void> {
    const query = `select count(*) from backroom.items where state = 'broken' and id in (${ids.join()})`;
    await expect.poll(() => this.backroom.sql(query), { timeout: 60_000 }).toBe(String(ids.length));
  }

  /** A field of each recorded order, in order. */
  recorded(field: string): string {
    return this.backroom.sql(`select string_agg(data ->> '${field}', ' ' order by turn) from ${this.table}`);
  }
}
