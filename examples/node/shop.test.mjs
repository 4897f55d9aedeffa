// Testing what is queued, in a database of the test's own. It needs TEST_DATABASE_URL and `backroom`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath, URL } from "node:url";
import pg from "pg";

import { placeOrder } from "./shop.mjs";

const backroom = process.env.BACKROOM_BIN ?? "backroom";
const example = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

async function testDatabase(context) {
  const name = `test_${randomBytes(8).toString("hex")}`;
  const url = new URL(process.env.TEST_DATABASE_URL);
  const server = new pg.Client(url.href);
  url.pathname = name;
  const client = new pg.Client(url.href);
  await server.connect();
  await server.query(`create database ${name}`);
  context.after(async () => {
    await client.end();
    await server.query(`drop database ${name} with (force)`);
    await server.end();
  });
  await client.connect();

  // The schema is plain SQL, so it can also be kept among the application's own migrations.
  await client.query(execFileSync(backroom, ["migrate", "--sql"], { encoding: "utf8" }));
  await client.query(readFileSync(example("shop.sql"), "utf8"));
  execFileSync(backroom, ["apply", example("rules.toml")], { env: { ...process.env, DATABASE_URL: url.href } });
  return client;
}

const queued = async (client) =>
  (await client.query("select processor, key, payload::jsonb from backroom.items")).rows;

test("an order queues its shipment", async (context) => {
  const client = await testDatabase(context);
  const id = await placeOrder(client, "customer-42");
  assert.deepEqual(await queued(client), [{ processor: "shipments", key: "customer-42", payload: { id } }]);
});

test("an order whose item is refused is not kept", async (context) => {
  const client = await testDatabase(context);
  // Too long for a key.
  await assert.rejects(placeOrder(client, "x".repeat(2000)), { code: "22023" });
  assert.equal((await client.query("select from orders")).rowCount, 0);
});
